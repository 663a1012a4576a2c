package kernelframe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
)

func TestAFactIsAbsentOnlyWhereThatIsCertain(t *testing.T) {
	for _, test := range [][3]string{
		{`{"p":[{"symbol":"A","qty":5}]}`, "p.A.qty", "5"},
		{`{"p":[{"symbol":"A","qty":5}]}`, "p.A.symbol", "A"},
		{`{"p":[{"metadata":{"name":"A","n":1}}]}`, "p.A.metadata.name", "A"},
		{`{"p":[{"metadata":{"name":"A"},"n":1}]}`, "p.A.metadata.name", "A"},
		{`{"p":[{"metadata":{"name":"A"},"n":1}]}`, "p.A.metadata", "present"},
		{`{"p":[{"id":"A"}]}`, "p.A", "present"},
		{`{"orders":[{"order_id":1,"account_id":2,"qty":500},{"order_id":2,"account_id":1,"qty":6}]}`, "orders.1.qty", "500"},
		{`{"p":[{"id":1,"client":"c1"},{"id":2},{"id":3,"client":"c3"}]}`, "p.c3.qty", "UNKNOWN"},
		{`{"p":{"k":{"symbol":"A","qty":5}}}`, "p.A.qty", "UNKNOWN"},
		{`{"p":[{"id":2},{"id":3}]}`, "p.1", "absent"},
		{`{"p":[{"id":"A","qty":5}]}`, "p.0.qty", "UNKNOWN"},
		{`{"p":{"BRK.B":{"qty":5}}}`, "p.BRK.B.qty", "UNKNOWN"},
		{`{"p":["A","7"]}`, "p.A", "present"},
		{`{"p":["A","7"]}`, "p.7", "present"},
		{`{"p":["A","7"]}`, "p.B", "absent"},
		{`{"p":["A","UNKNOWN"]}`, "p.B", "UNKNOWN"},
		{`{"p":"failed to read"}`, "p.A", "UNKNOWN"},
		{`{"p":1}`, "gone", "UNKNOWN"},
		{`{"p":"a\nb"}`, "p", `"a\nb"`},
		{`{"p":[{"l":[{"id":"A","n":1}]}]}`, "p", "[{l=[{id=A n=1}]}]"},
		{`{"p":{"A":{"qty":5}}}`, "p.A.id", "A"},
		{`{"p":{"A":{"id":7}}}`, "p.A.id", "7"},
		{`{"p":{"qty":5}}`, "p.id", "absent"},
		{`{"p":[{"symbol":"B","qty":5}]}`, "p.A.qty", "absent"},
		{`{"p":[]}`, "p.A.qty", "absent"},
		{`{"p":"UNKNOWN"}`, "p.A.qty", "UNKNOWN"},
		{`{"p":null}`, "p.A.qty", "UNKNOWN"},
		{`{"p":[{"symbol":"A","qty":5},{"symbol":"B","qty":1},{"symbol":"B","qty":2}]}`, "p.A.qty", "UNKNOWN"},
		{`{"p":[{"id":77,"symbol":"A","qty":5}]}`, "p.A.qty", "UNKNOWN"},
	} {
		frame := next(t, new(kernelframe.Session), kernelframe.Wake{State: test[0], Panes: []kernelframe.Pane{{Restates: test[1:2]}}})
		if !strings.HasSuffix(frame.Text, "\n  "+test[1]+" "+test[2]+"\n") {
			t.Errorf("in %s, %s should be %s:\n%s", test[0], test[1], test[2], frame.Text)
		}
	}
}

func BenchmarkRestatedAnchors(b *testing.B) {
	var rows []string
	for i := range 22_000 {
		rows = append(rows, fmt.Sprintf(`{"id":"o%d","client_id":"c%d","name":"n%d","sku":"s%d","qty":%d,"side":"buy"}`, i, i, i, i, i))
	}
	for name, prefix := range map[string]string{"present": "o", "missing": "x"} {
		wake := kernelframe.Wake{State: `{"orders":[` + strings.Join(rows, ",") + `]}`, Panes: make([]kernelframe.Pane, 1)}
		for i := range kernelframe.MaxRestates {
			wake.Panes[0].Restates = append(wake.Panes[0].Restates, fmt.Sprintf("orders.%s%d.qty", prefix, i*80))
		}
		b.Run(name, func(b *testing.B) {
			for session := new(kernelframe.Session); b.Loop(); {
				next(b, session, wake)
			}
		})
	}
}
