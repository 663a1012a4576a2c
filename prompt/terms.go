package prompt

import (
	"time"

	"github.com/kernelframe/kernelframe"
)

// Terms are what a model's name says of its cache. Prices are multiples of the input price.
type Terms struct {
	kernelframe.Prices
	IsKnown     bool
	HasMarkers  bool    // it caches only where a request says
	HourlyWrite float64 // the price of a marker that lasts an hour, or 0 if it has none
	Least       int     // the shortest prefix that is cached, in tokens
	Lasts       time.Duration
	Binds       bool // its reasoning is refused if anything before it has changed
}

// TermsOf returns the terms that Prepare plans with, until responses show others.
func TermsOf(provider Provider, name string) Terms {
	m := modelOf(provider, name)
	terms := Terms{Prices: m.prices(kernelframe.Options{}), IsKnown: m.family != "", HasMarkers: m.marker != "", Least: m.least, Lasts: m.lasts, Binds: m.binds}
	if m.hourly {
		terms.HourlyWrite = hourlyWrite
	}
	return terms
}
