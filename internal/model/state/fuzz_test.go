package state_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/state"
)

// FuzzText holds that an address or a group's tag which is read, written and read again stays the same.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"https://API.example:6443/", "::ffff:10.0.0.1", "[fd00::1]:443", "fe80::1%eth0", "v1 1/5/3 zero nights 1772442000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if address, err := state.ParseServer(text); err == nil {
			again, err := state.ParseServer(address.String())
			require.NoError(t, err)
			require.Equal(t, address, again)
		}
		if size, ok := state.ParseOriginalSize(text); ok {
			again, ok := state.ParseOriginalSize(size.String())
			require.True(t, ok)
			require.Equal(t, size, again)
		}
	})
}
