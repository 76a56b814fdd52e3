package render

import (
	"math"
	"strconv"
	"strings"
	"text/template"
	"unicode"
)

var formatFunctions = template.FuncMap{
	"digits":     FormatDigits,
	"percent":    FormatPercent,
	"signed":     FormatSignedPercent,
	"count":      FormatCount,
	"seeds":      FormatSeeds,
	"list":       JoinWords,
	"capitalize": Capitalize,
	"code":       formatCode,
	"finite":     isFinite,
}

const missingValue = "–"

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// FormatDigits rounds x to n significant digits. A value that is not finite is a dash.
func FormatDigits(n int, x float64) string {
	switch {
	case !isFinite(x):
		return missingValue
	case x == 0:
		return "0"
	}
	mantissa, suffix, _ := strings.Cut(strconv.FormatFloat(x, 'e', n-1, 64), "e")
	exponent, _ := strconv.Atoi(suffix)
	if exponent < -2 || exponent > 5 {
		return mantissa + "e" + strconv.Itoa(exponent)
	}
	return strconv.FormatFloat(x, 'f', max(0, n-1-exponent), 64)
}

// FormatPercent formats a fraction as a percentage with a number of decimals.
func FormatPercent(decimals int, fraction float64) string {
	return strings.TrimPrefix(FormatSignedPercent(decimals, fraction), "+")
}

// FormatSignedPercent is FormatPercent with a plus sign on a positive value.
func FormatSignedPercent(decimals int, fraction float64) string {
	if !isFinite(fraction) {
		return missingValue
	}
	text := strconv.FormatFloat(100*math.Abs(fraction), 'f', decimals, 64)
	switch {
	case strings.Trim(text, "0.") == "":
		return text + "%"
	case fraction < 0:
		return "−" + text + "%"
	default:
		return "+" + text + "%"
	}
}

// FormatCount puts a number before a noun, as in "1 run" and "5 runs".
func FormatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// FormatSeeds names ascending seeds, as in "seed 0", "seeds 0 to 9" or "seeds 1, 4".
func FormatSeeds(seeds []uint64) string {
	words := make([]string, len(seeds))
	for i, seed := range seeds {
		words[i] = strconv.FormatUint(seed, 10)
	}
	switch last := len(seeds) - 1; {
	case last == 0:
		return "seed " + words[0]
	case last > 1 && seeds[last]-seeds[0] == uint64(last):
		return "seeds " + words[0] + " to " + words[last]
	default:
		return "seeds " + strings.Join(words, ", ")
	}
}

// JoinWords joins words as in "a, b and c".
func JoinWords(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// Capitalize converts the first letter of a phrase to upper case.
func Capitalize(phrase string) string {
	letters := []rune(phrase)
	if len(letters) > 0 {
		letters[0] = unicode.ToUpper(letters[0])
	}
	return string(letters)
}

// formatCode returns a Markdown code span, or else the plain text if a span cannot hold it.
func formatCode(text string) any {
	unsafe := func(r rune) bool { return r == '`' || r == '|' || !unicode.IsPrint(r) }
	if text == "" || strings.ContainsFunc(text, unsafe) {
		return text
	}
	return Markup("`" + text + "`")
}
