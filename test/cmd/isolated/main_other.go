//go:build !linux

// Command isolated runs a program in a network namespace that has only loopback.
package main

import "log"

func main() { log.Fatal("isolated: network namespaces need Linux") }
