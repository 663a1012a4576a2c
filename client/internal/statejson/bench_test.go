package statejson

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"
)

// BenchmarkStructs compares Marshal with encoding/json, on a state made of structs.
func BenchmarkStructs(b *testing.B) {
	type (
		side  string
		order struct {
			ID     string    `json:"id"`
			Side   side      `json:"side"`
			Qty    int32     `json:"qty"`
			Limit  *float64  `json:"limit"`
			Open   bool      `json:"open"`
			Tags   []string  `json:"tags"`
			Placed time.Time `json:"placed"`
		}
		position struct {
			Qty        int
			Mark, Cost float64
		}
	)
	state := struct {
		Orders    []order
		Positions map[string]position
	}{Positions: map[string]position{}}
	for i := range 50 {
		state.Orders = append(state.Orders, order{fmt.Sprint("o", i), "buy", 10, new(4.83), true, []string{"day", "hedge"}, time.Unix(1.7e9, 0).UTC()})
		state.Positions[fmt.Sprint("S", i)] = position{i, 612.05, 600.5}
	}
	for name, marshal := range map[string]func() error{
		"statejson":     func() error { _, err := Marshal(state, false); return err },
		"encoding-json": func() error { _, err := json.Marshal(state); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := marshal(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
