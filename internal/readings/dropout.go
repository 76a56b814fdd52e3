package readings

import "fmt"

// DropoutProbabilities is the grid of p on which the claims of §2.1 and §3 are tested.
var DropoutProbabilities = []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}

// PlanDropoutGrids returns one regularizer for each of the DropoutProbabilities, and its
// grid of λs. The first λ is ordinary dropout at that probability. Every second
// regularizer has a second λ, which approximates the first by the two adjacent features.
func PlanDropoutGrids() (regularizers []string, grids [][][]float64) {
	// To second order, dropout's penalty is proportional to the odds of p.
	odds := func(j int) float64 { return DropoutProbabilities[j] / (1 - DropoutProbabilities[j]) }
	for j, p := range DropoutProbabilities {
		regularizers = append(regularizers, fmt.Sprint("dropout@", p))
		exact := make([]float64, len(DropoutProbabilities))
		exact[j] = 1
		grid := [][]float64{exact}
		if j%2 == 1 {
			interpolated := make([]float64, len(DropoutProbabilities))
			interpolated[j+1] = (odds(j) - odds(j-1)) / (odds(j+1) - odds(j-1))
			interpolated[j-1] = 1 - interpolated[j+1]
			grid = append(grid, interpolated)
		}
		grids = append(grids, grid)
	}
	return regularizers, grids
}
