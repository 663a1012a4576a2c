package kernelframe_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kernelframe/kernelframe"
)

func ExampleSession() {
	var session kernelframe.Session
	for _, state := range []string{
		`{"task":"rename the billing module","tests":{"passed":40,"failed":2}}`,
		`{"task":"rename the billing module","tests":{"passed":42,"failed":0}}`,
	} {
		frame, err := session.Next(context.Background(), kernelframe.Wake{State: state})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(frame.Text)
	}
	// Output:
	// KERNEL (complete; replaces all earlier kernel state)
	// task="rename the billing module"
	// tests: failed=2 passed=40
	// KERNEL DELTA (unlisted fields unchanged)
	// tests: failed=0 passed=42
}
