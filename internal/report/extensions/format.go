package extensions

import (
	"cmp"
	"embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/report/render"
	"example.org/tunereg/internal/report/stats"
)

//go:embed templates
var templateFiles embed.FS

// constants holds the values that the templates quote, so that the prose follows the code.
var constants = map[string]any{
	"JumpFraction":       jumpFraction,
	"LossTolerance":      stats.LossTolerance,
	"LowSlack":           stats.LowSlack,
	"ArgminTolerance":    stats.ArgminTolerance,
	"OutcomeTolerance":   outcomeTolerance,
	"RangeLimitFraction": rangeLimitFraction,
	"TieTolerance":       stats.TieTolerance,
	"CandidateStep":      candidateStep,
	"BaselineStep":       baselineStep,
	"MinPlottedExcess":   minPlottedExcess,
}

var templates = sync.OnceValue(func() render.Templates {
	return render.ParseMarkdown(templateFiles, "templates/*.tmpl", template.FuncMap{
		"constants": func() map[string]any { return constants },
		"ratio":     formatRatio,
		"change":    formatChange,
		"span":      formatSpan,
		"model":     formatModel,
		"partition": formatPartition,
		"method":    formatOnlineMethod,
	})
})

// formatText renders a template as plain text.
func formatText(name string, data any) (string, error) {
	markdown, err := templates().Execute(name, data)
	return render.FormatForTerminal(markdown), err
}

// formatEstimate puts the interval, if there is one, in parentheses after the value.
func formatEstimate(e stats.Estimate, format func(float64) string) string {
	if math.IsNaN(e.Low) {
		return format(e.Value)
	}
	return fmt.Sprintf("%s (%s to %s)", format(e.Value), format(e.Low), format(e.High))
}

// formatRatio formats an estimate as in "0.94 (0.86 to 1.02)".
func formatRatio(decimals int, e stats.Estimate) string {
	return formatEstimate(e, func(x float64) string { return strconv.FormatFloat(x, 'f', decimals, 64) })
}

// formatChange formats an estimate of a fraction as in "+1.2% (−0.3% to +2.8%)".
func formatChange(e stats.Estimate) string {
	return formatEstimate(e, func(x float64) string { return render.FormatSignedPercent(1, x) })
}

// formatSpan formats counts that may differ, as in "5 splits" or "3 to 5 splits".
func formatSpan(counts []int, noun string) string {
	low, high := slices.Min(counts), slices.Max(counts)
	if low == high {
		return render.FormatCount(high, noun)
	}
	return fmt.Sprint(low, " to ", render.FormatCount(high, noun))
}

// formatModel returns the label of the model that has some settings.
func formatModel(settings string) string {
	units, isHidden := strings.CutPrefix(settings, core.HiddenSetting+"=")
	if isHidden && !strings.ContainsAny(units, ",;") {
		return units + " hidden units"
	}
	return cmp.Or(settings, "Linear")
}

// formatPartition returns the label of a partition, or that of the problems outside both.
func formatPartition(partition string) string {
	if partition == "" {
		return "Other problems"
	}
	return render.Capitalize(partition) + " partition"
}
