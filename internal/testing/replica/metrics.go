package replica

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Get fetches a page from a metrics address. It leaves no connection open, since tests count a server's goroutines.
func Get(address, path string) (status int, body string, err error) {
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	page, err := client.Get("http://" + address + path)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = page.Body.Close() }()
	content, err := io.ReadAll(page.Body)
	return page.StatusCode, string(content), err
}

// Metrics has the value of each series, spelled as /metrics spells it.
type Metrics map[string]float64

// Scrape adds up the series of the servers at some metrics addresses.
func Scrape(addresses ...string) (Metrics, error) {
	metrics := Metrics{}
	for _, address := range addresses {
		status, page, err := Get(address, "/metrics")
		if err != nil {
			return nil, err
		} else if !strings.Contains(page, "\ngo_goroutines ") {
			return nil, fmt.Errorf("%s gives no server's metrics (HTTP %d)", address, status)
		}
		for line := range strings.SplitSeq(page, "\n") {
			at := strings.LastIndexByte(line, ' ')
			if value, err := strconv.ParseFloat(line[at+1:], 64); err == nil && at > 0 && line[0] != '#' {
				metrics[line[:at]] += value
			}
		}
	}
	return metrics, nil
}

// Count adds up kernelframe's series that start so, as in `frames_total{kind="delta"`.
func (m Metrics) Count(start string) (total int) {
	for series, value := range m {
		if strings.HasPrefix(series, "kernelframe_"+start) {
			total += int(value)
		}
	}
	return total
}
