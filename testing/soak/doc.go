// Package soak has the tests that hold the real frame-server to its memory figures. They are quick by
// default, run at full length with -long, and print their figures with -v. They need Linux.
package soak
