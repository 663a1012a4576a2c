// Command twoframes prints the guards that tripped while two frames were made.
package main

import (
	"context"
	"fmt"

	"github.com/kernelframe/kernelframe"
)

func main() {
	var session kernelframe.Session
	for _, pnl := range []string{"5", "-5"} {
		frame, _ := session.Next(context.Background(), kernelframe.Wake{
			State: `{"pnl":` + pnl + `,"orders":[{"id":"a","qty":1},{"id":"b","qty":2}]}`,
			Panes: []kernelframe.Pane{{Title: "news", Body: "rates\nheld", Restates: []string{"orders.b.qty"}}},
		})
		if len(frame.Trips) > 0 {
			fmt.Println(frame.Trips[0])
		}
	}
}
