package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
)

// constantTolerance is the relative range up to which values are treated as
// equal.
const constantTolerance = 1e-11

// An Axis maps values to positions. Its ticks are always in the values' units.
type Axis struct {
	Label string
	// Log selects the scale log(value − Origin).
	Log    bool
	Origin float64
	// Min and Max crop the axis. When they are equal it spans the data.
	Min, Max float64
	// Ticks replaces the automatic ticks.
	Ticks []float64
	// TickNames, if set, replace the numeric labels of the Ticks.
	TickNames []string
}

// NewNearBestAxis returns an axis for losses that magnifies those near the minimum. It
// is logarithmic, with an Origin below the minimum by a thousandth of their
// range, or by resolution times the minimum if that is smaller.
func NewNearBestAxis(label string, losses []float64, resolution float64) Axis {
	low, high := findExtent(losses, func(x float64) float64 { return x })
	if low == 0 || high-low <= constantTolerance*math.Abs(low) {
		return Axis{Label: label}
	}
	return Axis{Label: label, Log: true, Origin: low - min((high-low)/1000, resolution*math.Abs(low))}
}

// NewStepAxis returns a logarithmic axis for the steps from first to last, with ticks
// at the powers of two, and between them if they are few.
func NewStepAxis(label string, first, last int) Axis {
	axis := Axis{Label: label, Log: true}
	for step := 1; step <= last; step *= 2 {
		axis.Ticks = append(axis.Ticks, float64(step))
		if step > 1 && last < 8*first {
			axis.Ticks = append(axis.Ticks, 1.5*float64(step))
		}
	}
	return axis
}

// NewListAxis returns a Y axis with a row for each name, at 0, −1 and so on from the top. An
// empty name leaves a gap. Panels side by side show the names only once.
func NewListAxis(names []string) Axis {
	const padding, maxLabelWidth = 0.3, 130
	axis := Axis{Min: -float64(len(names)-1) - padding, Max: padding}
	for row, name := range names {
		if name != "" {
			axis.Ticks = append(axis.Ticks, -float64(row))
			axis.TickNames = append(axis.TickNames, truncateText(tickText, name, maxLabelWidth))
		}
	}
	return axis
}

// transform returns a value's position, which is not finite if the axis cannot
// show it.
func (a Axis) transform(value float64) float64 {
	if a.Log {
		return math.Log(value - a.Origin)
	}
	return value
}

// configure sets a gonum axis, whose coordinates are positions, to span values
// with about labelCount labels.
func (a Axis) configure(to *plot.Axis, values []float64, labelCount float64) {
	if a.Min != a.Max {
		values = []float64{a.Min, a.Max}
	}
	low, high := findExtent(values, a.transform)
	if low > high {
		low, high = 0, 1
	}
	margin := 0.05 * (high - low)
	if high-low <= constantTolerance*math.Abs(high) {
		margin = cmp.Or(0.1*math.Abs(high), 1)
	}
	to.Min, to.Max = low-margin, high+margin

	ticks := a.Ticks
	if ticks == nil && a.Log {
		ticks = a.chooseLogTicks(to.Min, to.Max, labelCount)
	} else if ticks == nil {
		ticks = chooseLinearTicks(to.Min, to.Max)
	}
	var marks plot.ConstantTicks
	for i, tick := range ticks {
		label := formatTick(tick)
		if a.TickNames != nil {
			label = a.TickNames[i]
		}
		if at := a.transform(tick); to.Min <= at && at <= to.Max {
			marks = append(marks, plot.Tick{Value: at, Label: label})
		}
	}
	to.Tick.Marker, to.Label.Text = marks, a.Label
}

// chooseLogTicks selects round values between two positions, the roundest
// first, at least (high − low)/labelCount apart.
func (a Axis) chooseLogTicks(low, high, labelCount float64) []float64 {
	var ticks []float64
	try := func(value float64) {
		at := a.transform(value)
		isTooClose := func(tick float64) bool { return math.Abs(a.transform(tick)-at) < (high-low)/labelCount }
		if low <= at && at <= high && !slices.ContainsFunc(ticks, isTooClose) {
			ticks = append(ticks, value)
		}
	}
	coarsest, finest := min(int(high/math.Ln10)+2, 308), max(int(low/math.Ln10)-2, -308)
	// First the multiple of each round step that is next above the origin, which
	// gives 1, 2 and 5 when that is 0. Then the following ones, to fill gaps.
	for nth := 1.0; nth <= 4; nth++ {
		for _, digit := range []float64{1, 5, 2} {
			for power := coarsest; power >= finest; power-- {
				step := digit * math.Pow10(power)
				try((math.Floor(a.Origin/step) + nth) * step)
			}
		}
	}
	if len(ticks) < 3 { // too narrow a range to look logarithmic
		return chooseLinearTicks(a.Origin+math.Exp(low), a.Origin+math.Exp(high))
	}
	return ticks
}

// chooseLinearTicks returns at most seven multiples of a round step.
func chooseLinearTicks(low, high float64) []float64 {
	minStep := (high - low) / 6
	step := math.Pow(10, math.Floor(math.Log10(minStep)))
	for _, digit := range []float64{1, 2, 5, 10} {
		if digit*step >= minStep {
			step *= digit
			break
		}
	}
	var ticks []float64
	for i := range 7 {
		if tick := (math.Ceil(low/step) + float64(i)) * step; tick <= high {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

func formatTick(value float64) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 13, 64), 64) // 0.30000000000000004 is 0.3
	if value == 0 {
		return "0" // even if it is −0
	}
	return strings.NewReplacer("e-0", "e−", "e+0", "e", "e+", "e", "-", "−").Replace(strconv.FormatFloat(value, 'g', -1, 64))
}

// findExtent returns the minimum and maximum finite position; low > high if
// there is none.
func findExtent(values []float64, position func(float64) float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if at := position(value); isFinite(at) {
			low, high = min(low, at), max(high, at)
		}
	}
	return low, high
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
