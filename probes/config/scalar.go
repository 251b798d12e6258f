package config

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// The plain scalars of YAML 1.1, which differ from those of the YAML library's 1.2.
var (
	intPattern   = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatPattern = regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
)

// maxDigits is where Python, too, stops converting text to an integer.
const maxDigits = 4300

func impliedTag(s string) string {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE",
		"on", "On", "ON", "off", "Off", "OFF":
		return "!!bool"
	case "<<":
		return "!!merge"
	case "=":
		return "!!value"
	}
	switch {
	case !strings.ContainsRune("+-.0123456789", rune(s[0])):
		return "!!str"
	case intPattern.MatchString(s):
		return "!!int"
	case floatPattern.MatchString(s):
		return "!!float"
	}
	return "!!str"
}

// scalar fails where Salt's loader raises an error.
func scalar(tag, s string) (Value, bool) {
	switch tag {
	case "!!null":
		return Value{}, true
	case "!!bool":
		switch strings.ToLower(s) {
		case "true", "yes", "on":
			return boolean(true), true
		case "false", "no", "off":
			return boolean(false), true
		}
	case "!!int":
		return parseInt(s)
	case "!!float":
		return parseFloat(s)
	case "!!str", "!!timestamp", "!!binary", "!!python/unicode":
		return text(s), true
	}
	return Value{}, false
}

func parseInt(s string) (Value, bool) {
	// Salt drops leading zeros, so 010 is ten. It overlooks a sign, so -010 stays octal.
	if strings.HasPrefix(s, "0") && !strings.HasPrefix(s, "0b") && !strings.HasPrefix(s, "0x") {
		s = cmp.Or(strings.TrimLeft(s, "0"), "0")
	}
	digits, negative := unsigned(s)
	if len(digits) > maxDigits {
		return Value{}, false
	}
	total, base := new(big.Int), 0
	for part := range strings.SplitSeq(digits, ":") {
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return Value{}, false
		}
		total.Mul(total, big.NewInt(60)).Add(total, n)
		base = 10
	}
	if negative {
		total.Neg(total)
	}
	return Value{Kind: Int, Text: total.String()}, true
}

func parseFloat(s string) (Value, bool) {
	digits, negative := unsigned(strings.ToLower(s))
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	var total float64
	for part := range strings.SplitSeq(digits, ":") {
		f, err := strconv.ParseFloat(part, 64)
		if err != nil && !math.IsInf(f, 0) {
			return Value{}, false
		}
		total = total*60 + f
	}
	if negative {
		total = -total
	}
	return float(total), true
}

func unsigned(s string) (digits string, negative bool) {
	s = strings.ReplaceAll(s, "_", "")
	if rest, ok := strings.CutPrefix(s, "-"); ok {
		return rest, true
	}
	return strings.TrimPrefix(s, "+"), false
}
