//go:build alltools

package metrics

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/tools"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	path, err := tools.Path(t.Context(), tools.Promtool)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestTheMetricsAreWellFormed(t *testing.T) { promtool(t, everyMetric(t), "check", "metrics") }

func TestEachAlertFiresAndFallsQuiet(t *testing.T) {
	promtool(t, "", "test", "rules", ruleTestsFile)
	alerts := found(t, `alert: (\w+)`, read(t, rulesFile))
	assert.Equal(t, alerts, found(t, `alertname: (\w+)\s+exp_alerts`, read(t, ruleTestsFile)), "tested to fire")
	assert.Equal(t, alerts, found(t, `alertname: (\w+)}`, read(t, ruleTestsFile)), "tested to be quiet")
	assert.Equal(t, alerts, found(t, `\b(Nodetide[A-Z]\w+)`, read(t, manualFile)), "in the manual")
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, dashboardFile)), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets, panel.Title)
		for _, target := range panel.Targets {
			query, err := json.Marshal(strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
			require.NoError(t, err)
			rules += "  - {record: query, expr: " + string(query) + "}\n"
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool(t, "", "check", "rules", "--lint=none", path)
}
