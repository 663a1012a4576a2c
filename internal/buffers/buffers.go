// Package buffers reuses memory from frame to frame.
package buffers

import "slices"

// Zeroed returns n zero values, in buffer's memory if they fit.
func Zeroed[T any](buffer []T, n int) []T {
	buffer = slices.Grow(buffer[:0], n)[:n]
	clear(buffer)
	return buffer
}

// Push appends an item, and doubles a buffer that is full. append grows a large one by a quarter,
// which allocates five times its final size on the way.
func Push[T any](buffer []T, item T) []T {
	if len(buffer) == cap(buffer) {
		buffer = append(make([]T, 0, 2*len(buffer)+16), buffer...)
	}
	return append(buffer, item)
}
