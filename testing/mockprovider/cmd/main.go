// Command cmd serves the mock provider on a free loopback port. It prints its URL, and exits when its
// standard input closes, so that it cannot outlive the test that started it.
package main

import (
	"fmt"
	"io"
	"os"

	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

func main() {
	server := mockprovider.Start()
	fmt.Println(server.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
