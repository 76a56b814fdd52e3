package table

import (
	"regexp"
	"strings"

	"golang.org/x/text/currency"
)

var (
	// unitPrefix matches a sign and a currency, in either order.
	unitPrefix = regexp.MustCompile(`^([-+−]?)(\p{Lu}{0,3}\p{Sc}|\p{Lu}{3}|)\pZ?([-+−]?)$`)
	// unitSuffix matches %, €, kg, °C, km/h, m2 or sq ft.
	unitSuffix = regexp.MustCompile(`^\pZ?([%‰°/\pL\p{Sc}][°/.²³\pL\p{Sc}]*(?: ft)?[23]?)?$`)
	// numberSpan matches a number with its separators and exponent.
	numberSpan = regexp.MustCompile(`\.?\d(?:[.,'’\pZ]?\d)*(?:[eE][-+]?\d+)?`)
)

// parseQuantity parses a number that may have a unit, a currency or thousands separators.
func parseQuantity(cell string) (number literal, unit string, ok bool) {
	if number, ok = parseNumber(cell); ok {
		return number, "", true
	}
	if strings.HasPrefix(cell, "(") && strings.HasSuffix(cell, ")") { // a negative amount in accounting
		cell = "-" + cell[1:len(cell)-1]
	}
	span := numberSpan.FindStringIndex(cell)
	if span == nil {
		return literal{}, "", false
	}
	prefix := unitPrefix.FindStringSubmatch(cell[:span[0]])
	suffix := unitSuffix.FindStringSubmatch(cell[span[1]:])
	if prefix == nil || suffix == nil || !isCurrencyPrefix(prefix[2]) {
		return literal{}, "", false
	}
	digits := cell[span[0]:span[1]]
	if number, ok = parseNumber(digits); !ok {
		number, ok = parseGroupedNumber(digits)
	}
	if strings.ContainsAny(prefix[1]+prefix[3], "-−") {
		number.value = -number.value
	}
	return number, prefix[2] + trimPlural(suffix[1]), ok
}

var currencyCode = regexp.MustCompile(`^\p{Lu}{3}$`)

// isCurrencyPrefix rejects three letters that are no ISO 4217 code, as in SKU 123.
func isCurrencyPrefix(prefix string) bool {
	if !currencyCode.MatchString(prefix) {
		return true
	}
	_, err := currency.ParseISO(prefix)
	return err == nil
}

// trimPlural makes "1 day" and "2 days" one unit. It leaves "ms", which is not "m".
func trimPlural(unit string) string {
	if len(unit) <= 2 || strings.HasSuffix(unit, "/s") {
		return unit
	}
	return strings.TrimSuffix(unit, "s")
}

// findUnit returns the unit of most cells of a sample, and false if most have none in common.
func (c *Column) findUnit() (string, bool) {
	const maxSampleSize = 200
	counts := map[string]int{}
	sampleSize := 0
	for _, cell := range c.all() {
		if isMissingNumber(cell) {
			continue
		}
		if _, unit, ok := parseQuantity(cell); ok {
			counts[unit]++
		}
		if sampleSize++; sampleSize == maxSampleSize {
			break
		}
	}
	for unit, count := range counts {
		if 2*count > sampleSize {
			return unit, true
		}
	}
	return "", false
}
