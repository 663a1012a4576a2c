//go:build ignore

// This copies the table of models from sdk/vectors.json, which go:embed cannot reach.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"
)

func main() {
	var vectors struct{ Models json.RawMessage }
	text, err := os.ReadFile("../../../sdk/vectors.json")
	if err == nil {
		err = json.Unmarshal(text, &vectors)
	}
	if err == nil {
		err = os.WriteFile("models.json", []byte(strings.ReplaceAll(string(vectors.Models), "\n  ", "\n")+"\n"), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
