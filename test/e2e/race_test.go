//go:build race

package e2e

import "os"

func init() {
	buildFlags = append(buildFlags, "-race")
	// Every run of nodetide would otherwise idle for a second as it ends.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
}
