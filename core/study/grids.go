package study

import (
	"cmp"
	"context"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/paper"
	"example.org/tunereg/internal/store"
)

// GridPoints is the number of models behind a row of Table 1.
const GridPoints = paper.GridPoints

// A GridPlan requests a grid over each regularizer of a problem instance.
type GridPlan struct {
	// Instance is the problem to train.
	Instance *ProblemInstance
	// Collection is the collection of the grids. It defaults to Paper.
	Collection string
	// Range gives the range of a regularizer's grid, or false if it is to have none.
	// If it is nil, each gets its GridRange.
	Range func(core.Regularizer) (core.Range, bool)
	// Points is the number of models in a grid. It defaults to GridPoints.
	Points int
	// Values, if set, replace the points of the range.
	Values []float64
	// BaseLambda holds the values of the parameters that a grid does not vary. It defaults to
	// zeros.
	BaseLambda []float64
	// Lambdas, if set, lists the λs of each regularizer's grid, and overrides the fields above.
	Lambdas [][][]float64
}

// buildGrid returns the grid of regularizer j.
func (p GridPlan) buildGrid(j int) [][]float64 {
	if p.Lambdas != nil {
		return p.Lambdas[j]
	}
	regularizers := p.Instance.Describe().Regularizers
	gridRange, hasGrid := regularizers[j].GridRange(), true
	if p.Range != nil {
		gridRange, hasGrid = p.Range(regularizers[j])
	}
	if !hasGrid {
		return nil
	}
	values := p.Values
	if values == nil {
		values = gridRange.Grid(cmp.Or(p.Points, GridPoints))
	}
	var lambdas [][]float64
	for _, value := range values {
		lambda := make([]float64, len(regularizers))
		copy(lambda, p.BaseLambda)
		lambda[j] = value
		lambdas = append(lambdas, lambda)
	}
	return lambdas
}

// TrainGrids trains and stores the grids of plans. label is shown on the progress bar.
func (s *Study) TrainGrids(ctx context.Context, label string, plans []GridPlan) error {
	type grid struct {
		key     store.GridKey
		lambdas [][]float64
	}
	var grids []grid
	r := newRunner(s)
	for _, plan := range plans {
		collectionKey, err := s.registerInstance(plan.Instance, plan.Collection)
		if err != nil {
			return err
		}
		q := r.getOrCreateQueue(plan.Instance, &store.Request{CollectionKey: collectionKey})
		for j, regularizer := range plan.Instance.Describe().Regularizers {
			key := store.GridKey{CollectionKey: collectionKey, Regularizer: regularizer.Name}
			stored, lambdas := s.store.Grid(key), plan.buildGrid(j)
			if lambdas == nil || stored != nil && store.CountFailures(stored) == 0 {
				continue
			}
			grids = append(grids, grid{key: key, lambdas: lambdas})
			for _, lambda := range lambdas {
				r.enqueueIfMissing(q, lambda, 0, 1)
			}
		}
	}
	if err := r.runTasks(ctx, label); err != nil {
		return err
	}

	for _, g := range grids {
		trials := make(core.History, len(g.lambdas))
		for i, lambda := range g.lambdas {
			trials[i].Lambda = lambda
			trials[i].Observation, _ = s.store.Model(g.key.Setup, lambda)
		}
		if err := s.store.AddGrid(g.key, trials); err != nil {
			return err
		}
	}
	return nil
}

// TrainModels returns the model of each λ, and trains those that are not stored. label is shown on
// the progress bar.
func (s *Study) TrainModels(
	ctx context.Context, label, collection string, instance *ProblemInstance, lambdas ...[]float64,
) ([]core.Observation, error) {
	collectionKey, err := s.registerInstance(instance, collection)
	if err != nil {
		return nil, err
	}
	r := newRunner(s)
	q := r.getOrCreateQueue(instance, &store.Request{CollectionKey: collectionKey})
	for _, lambda := range lambdas {
		r.enqueueIfMissing(q, lambda, 0, 1)
	}
	if err := r.runTasks(ctx, label); err != nil {
		return nil, err
	}
	models := make([]core.Observation, len(lambdas))
	for i, lambda := range lambdas {
		models[i], _ = s.store.Model(collectionKey.Setup, lambda)
	}
	return models, nil
}
