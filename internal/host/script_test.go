package host

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

var awkward = []string{
	"", " ", "two words", "it's", "''", `"`, `\`, `\'`, "$HOME", "$(echo x)", "`echo x`", "a;b", "a\nb\n", "*", "~", "-n", "#", "%s",
	"{{ ssm:name }}", "{{{{", "}\n", "é\xff",
}

func TestQuotedTextArrivesAsItIs(t *testing.T) {
	var inner, outer script
	inner.call(`printf '%s\0'`, awkward...)
	outer.call("sh -c", inner.String())
	assert.NotContains(t, outer.String(), "{{")
	out, err := exec.Command("sh", "-c", outer.String()).Output()
	require.NoError(t, err)
	assert.Equal(t, awkward, strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"))
}

func TestLibraryHoldsNothingThatSSMExpands(t *testing.T) {
	files, err := library.ReadDir("scripts")
	require.NoError(t, err)
	for _, file := range files {
		assert.NotContains(t, new(Hosts).script(strings.TrimSuffix(file.Name(), ".sh")).String(), "{{", file.Name())
	}
}

func TestAnswers(t *testing.T) {
	found, err := parseAnswer("Welcome!\nbusy\nnodetide-begin\nline a  x\nline b y\nnodetide-end\n", "", 0)
	require.NoError(t, err)
	assert.False(t, found.has("busy"), "the login shell said that")
	assert.Equal(t, []string{" x"}, found.about("line", "a"))

	_, err = parseAnswer("nodetide-begin\nline a", "", 0)
	requireClass(t, op.Unknown, "cut short", err)
	_, err = parseAnswer("", "sudo: a password is required\n", 1)
	requireClass(t, op.Rejected, "a password is required", err)
	_, err = parseAnswer("nodetide-begin\nrefused it lacks curl\n", "", 1)
	requireClass(t, op.Rejected, "it lacks curl", err)
	_, err = parseAnswer("nodetide-begin\n", "Killed", 137)
	requireClass(t, op.Unknown, "status 137: Killed", err)
}

func TestMalformedOpsReachNoMachine(t *testing.T) {
	m := newMachine(t)
	server := world.Address{Host: "api.example", Port: 6443}
	for _, o := range []op.HostOp{
		op.SetNginx{OnHost: there, Files: map[string]string{"../nginx": "x"}},
		op.SetNginx{OnHost: there, Files: map[string]string{".hidden": "x"}},
		op.SetStaticPodFlags{OnHost: there, Component: op.APIServer, Flags: []op.Flag{{Name: op.GraceFlag, Value: "1s"}}},
		op.SetStaticPodFlags{OnHost: there, Component: op.APIServer, Flags: []op.Flag{{Name: op.NotReadyFlag, Value: "1\n- x"}}},
		op.SetKubelet{OnHost: there, Tuning: state.KubeletTuning{UpdateFrequency: "1s\na: b"}},
		op.SetKubeconfigs{OnHost: there, Files: []string{"../passwd"}, Server: server},
		op.SetKubeconfigs{OnHost: there, Files: []string{world.AdminConf}, Server: world.Address{Host: "a\nb: c", Port: 1}},
		op.SetKubeconfigs{OnHost: there, Files: []string{world.AdminConf}, Server: world.Address{Host: "api.example"}},
	} {
		requireClass(t, op.Rejected, "", m.Do(t.Context(), o))
	}
	_, err := m.Read(t.Context(), somewhere, world.HostWant{Probes: []world.Address{{Host: "-help", Port: 1}}})
	assert.ErrorContains(t, err, "neither a host name")
	assert.Empty(t, m.traffic.String())
}
