package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A literal is a parsed number, with what its text shows about the decimal mark.
type literal struct {
	value float64
	// mark is the decimal mark that value assumes, or NoMark if value needs none.
	mark Mark
	// ambiguous is true if mark could also be a thousands separator, as in 1.234.
	ambiguous bool
	// grouped is true if the other mark separates thousands, as in 1,234.5.
	grouped bool
}

// ParseFloat returns the value of a cell that is a finite number, with either decimal mark.
func ParseFloat(cell string) (float64, bool) {
	number, ok := parseNumber(cell)
	return number.value, ok && !math.IsNaN(number.value) && !math.IsInf(number.value, 0)
}

// parseNumber parses a decimal number with either mark. It accepts NaN and the infinities.
func parseNumber(cell string) (literal, bool) {
	if number, ok := parseShortNumber(cell); ok {
		return number, true
	}
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		return parseSignedNumber("-", rest)
	}
	if rest, ok := strings.CutPrefix(cell, "+"); ok {
		return parseSignedNumber("+", rest)
	}
	return parseFloat(cell)
}

// parseSignedNumber parses the text that follows a sign.
func parseSignedNumber(sign, text string) (literal, bool) {
	number, ok := parseFloat(sign + text)
	short, _ := parseShortNumber(text)
	number.ambiguous = short.ambiguous
	return number, ok
}

func parseFloat(cell string) (literal, bool) {
	var number literal
	switch {
	case strings.Contains(cell, "_") || strings.Contains(cell, "p") || strings.Contains(cell, "P"):
		return number, false // 1_000 and 0x1p3 are Go's syntax, but no table's
	case strings.Contains(cell, "."):
		number.mark = Point
	case strings.Contains(cell, ","):
		number.mark, cell = Comma, strings.Replace(cell, ",", ".", 1)
	}
	var err error
	number.value, err = strconv.ParseFloat(cell, 64)
	return number, err == nil || errors.Is(err, strconv.ErrRange)
}

// parseShortNumber is the fast path for up to 15 digits without an exponent. Such a
// number is the quotient of two exact floats, so one division rounds it correctly.
func parseShortNumber(cell string) (number literal, ok bool) {
	digits, negative := strings.CutPrefix(cell, "-")
	if len(digits) > 15 {
		return literal{}, false
	}
	mantissa, decimalCount := int64(0), 0
	for i, c := range []byte(digits) {
		switch {
		case c-'0' <= 9:
			mantissa, ok = mantissa*10+int64(c-'0'), true
		case c == '.' && number.mark == NoMark:
			number.mark, decimalCount = Point, len(digits)-1-i
		case c == ',' && number.mark == NoMark:
			number.mark, decimalCount = Comma, len(digits)-1-i
		default:
			return literal{}, false
		}
	}
	number.value = float64(mantissa) / math.Pow10(decimalCount)
	if negative {
		number.value = -number.value
	}
	number.ambiguous = decimalCount == 3 && len(digits) <= len("999.999") && digits[0] >= '1'
	return number, ok
}

// groupingStyles match the numbers with thousands separators. Group 1 is the integer part
// and group 2 the fraction. Indian numbers have groups of two digits.
var groupingStyles = []struct {
	pattern *regexp.Regexp
	mark    Mark
}{
	{regexp.MustCompile(`^([1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(\.\d+)?$`), Point},
	{regexp.MustCompile(`^([1-9]\d{0,2}(?:\.\d{3})+)(,\d+)?$`), Comma},
	{regexp.MustCompile(`^([1-9]\d{0,2}(?:['’\pZ]\d{3})+)([.,]\d+)?$`), NoMark},
}

// parseGroupedNumber parses an unsigned number with thousands separators.
func parseGroupedNumber(text string) (literal, bool) {
	for _, style := range groupingStyles {
		match := style.pattern.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		digits := strings.FieldsFunc(match[1], func(r rune) bool { return !isDigit(r) })
		number, ok := parseFloat(strings.Join(digits, "") + match[2])
		if style.mark != NoMark {
			number.mark, number.grouped = style.mark, true
		}
		return number, ok
	}
	return literal{}, false
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
