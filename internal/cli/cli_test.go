package cli_test

import (
	"flag"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/nodetide/nodetide/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"nodetide": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", UpdateScripts: *update, Setup: func(env *testscript.Env) error {
		env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
		env.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}})
}
