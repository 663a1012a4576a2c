package kernel

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// round rounds a number's text to so many decimals, with halves going away from zero. One that would
// become zero keeps as many significant digits instead, and at least one. Other scalars stay as they are.
func round(text string, decimals int) string {
	if text[0] > '9' || !notation.ReadsAsNumber(text) {
		return text
	}
	size, _ := strings.CutPrefix(text, "-")
	sign, exponent := text[:len(text)-len(size)], 0
	if at := strings.IndexAny(size, "eE"); at >= 0 {
		written, err := strconv.ParseInt(size[at+1:], 10, 32)
		if size, exponent = size[:at], int(written); err != nil {
			return text
		}
	}
	whole, fraction, _ := strings.Cut(size, ".")
	if len(fraction)-exponent <= decimals {
		return text
	}
	// The number is digits, with the point so many places from their left.
	digits := []byte(strings.TrimLeft(whole+fraction, "0"))
	if len(digits) == 0 {
		return "0"
	}
	point := len(digits) - len(fraction) + exponent
	keep := point + decimals
	if keep < 0 || keep == 0 && digits[0] < '5' {
		keep = max(decimals, 1)
	}
	if keep >= len(digits) {
		return text
	}
	roundsUp := digits[keep] >= '5'
	if digits = digits[:keep]; roundsUp {
		if digits = bytes.TrimRight(digits, "9"); len(digits) == 0 {
			digits, point = []byte{'0'}, point+1
		}
		digits[len(digits)-1]++
	}
	return sign + withPoint(string(bytes.TrimRight(digits, "0")), point)
}

func withPoint(digits string, point int) string {
	const mostZeros = 6
	switch {
	case point >= len(digits):
		return digits + strings.Repeat("0", point-len(digits))
	case point > 0:
		return digits[:point] + "." + digits[point:]
	case point >= -mostZeros:
		return "0." + strings.Repeat("0", -point) + digits
	}
	return strings.TrimSuffix(digits[:1]+"."+digits[1:], ".") + "e" + strconv.Itoa(point-1)
}
