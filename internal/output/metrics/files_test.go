package metrics

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/scrape"
)

const (
	rulesFile     = "../../../deploy/chart/files/alerts.yaml"
	dashboardFile = "../../../deploy/chart/files/dashboard.json"
	manualFile    = "../../../docs/monitoring.md"
	ruleTestsFile = "testdata/alerts_test.yaml"
)

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// found returns what a pattern's group matches, sorted and once each.
func found(t *testing.T, pattern, text string) []string {
	var all []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	require.NotEmpty(t, all, pattern)
	slices.Sort(all)
	return slices.Compact(all)
}

func everyMetric(t *testing.T) string {
	f := newFixture(t)
	f.Show(troubled(1))
	return scrape.Text(t, f.Handler())
}

func TestEveryMetricThatIsNamedIsExported(t *testing.T) {
	const name = `\b(nodetide_\w+)`
	text := everyMetric(t)
	for _, path := range []string{rulesFile, ruleTestsFile, dashboardFile} {
		assert.Subset(t, found(t, `(?m)^`+name, text), found(t, name, read(t, path)), path)
	}
	assert.Equal(t, found(t, `# TYPE `+name, text), found(t, name, read(t, manualFile)), "in the manual")
}
