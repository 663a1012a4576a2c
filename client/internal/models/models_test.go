package models

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
	"testing"
)

func TestVectors(t *testing.T) {
	var (
		copied  any
		vectors struct {
			Models any
			Names  []struct {
				Provider, Model string
				Traits          Traits
			} `json:"model_names"`
		}
	)
	text, err := os.ReadFile("../../../sdk/vectors.json")
	if err := errors.Join(err, json.Unmarshal(text, &vectors), json.Unmarshal(tableJSON, &copied)); err != nil || len(vectors.Names) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	if !reflect.DeepEqual(copied, vectors.Models) {
		t.Error("models.json is out of date: run go generate ./client/...")
	}
	for _, c := range vectors.Names {
		if got := TraitsOf(c.Provider, c.Model); !slices.Equal(got, c.Traits) {
			t.Errorf("%s %s: got %v, want %v", c.Provider, c.Model, got, c.Traits)
		}
	}
}
