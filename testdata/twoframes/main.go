// Command twoframes prints the guards that tripped while two frames were made.
package main

import (
	"context"
	"fmt"

	"github.com/kernelframe/kernelframe"
)

func main() {
	var session kernelframe.Session
	for _, turn := range [][2]string{{"5", "up"}, {"-5", "down"}} {
		frame, _ := session.Next(context.Background(), kernelframe.Wake{
			State: `{"pnl":` + turn[0] + `,"log":"started\n` + turn[1] + `","note":"two words","orders":[{"id":"a","qty":1},{"id":"b","qty":2}],` +
				`"fills":[{"id":1,"qty":1},{"id":1,"qty":2}],"limits":{}}`,
			Panes: []kernelframe.Pane{{Title: "news", Body: "rates\nheld", Restates: []string{"orders.b.qty"}}},
		})
		if len(frame.Trips) > 0 {
			fmt.Println(frame.Trips[0])
		}
	}
}
