package spec

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
)

const clean = `apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: c
  annotations: {note: "é 🌊 a/b"}
spec:
  platform: eks
---
apiVersion: nodetide.dev/v1alpha1
kind: Turndown
metadata:
  name: t
spec:
  nodeGroups: all
  sleep:
    - {days: [Mon, Sat], from: "09:00", to: "19:00"}
    - {days: [Sun], from: "09:00", to: "19:00"}
    - {start: "2027-03-06", end: "2027-03-08T08:00:00+01:00"}
`

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	const cluster = `{"apiVersion": "nodetide.dev\/v1alpha1", "kind": "Cluster", "metadata": {"name": "c", "annotations": {"note": "\u00e9 \ud83c\udf0a a\/b"}}, "spec": {"platform": "eks"}}`
	_, turndown, _ := strings.Cut(clean, "---\n")
	want := mustRender(t, mustLoad(t, oneFile(clean), "."))
	for name, files := range map[string][]string{
		"BOM":                     {byteOrderMark + clean},
		"BOM in each joined part": {byteOrderMark + edit("---\n", byteOrderMark+"---\n")},
		"CRLF":                    {edit("\n", "\r\n")},
		"CR":                      {edit("\n", "\r")},
		"UTF-16LE":                {asUTF16(byteOrderMark+edit("\n", "\r\n"), binary.LittleEndian)},
		"UTF-16BE":                {asUTF16(byteOrderMark+clean, binary.BigEndian)},
		"comment after separator": {edit("---\n", "--- # note\n")},
		"empty documents":         {"---\n---\n# nothing\n---\n" + clean + "---\n", "---\n", "# only a comment"},
		"end markers":             {edit("---\n", "...\n---\n") + "...\n"},
		"no final line feed":      {strings.TrimSpace(clean)},
		"unquoted times":          {edit(`"09:00"`, "9:00", `"19:00"`, "19:00:00", `"2027-03-06"`, "2027-03-06", `"2027-03-08T08:00:00+01:00"`, "2027-03-08 08:00+01")},
		"any case":                {edit("eks", "EKS", "Mon, Sat", "saturday, MON", "all", "All", "Turndown", "turndown")},
		"null for omitted":        {edit("  platform:", "  timeZone:\n  aws: null\n  platform:")},
		"merge key":               {edit("- {days: [Mon", "- &day {days: [Mon", `{days: [Sun], from: "09:00", to: "19:00"}`, "{days: [Sun], <<: *day}")},
		"merge list":              {edit("- {days: [Mon", "- &day {days: [Mon", `{days: [Sun], from: "09:00", to: "19:00"}`, "{<<: [{days: [Sun]}, *day]}")},
		"JSON":                    {"\t" + cluster, turndown},
		"JSON array":              {"[" + cluster + "]", turndown},
		"List":                    {`{"apiVersion": "v1", "kind": "List", "items": [` + cluster + "]}", turndown},
	} {
		t.Run(name, func(t *testing.T) {
			named := map[string]string{}
			for i, text := range files {
				named[[]string{"a.json", "b.YAML", "c.yml"}[i]] = text
			}
			source := mustLoad(t, folder(named), ".")
			assert.Equal(t, want, mustRender(t, source))
			assert.Zero(t, source.Skipped)
		})
	}
}

func TestOtherToolsDocumentsAreSkippedAndCounted(t *testing.T) {
	foreign := []string{
		"apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster",
		"apiVersion: eks.aws.upbound.io/v1beta1\nkind: NodeGroup",
		"apiVersion: v2\nname: nodetide",
		"apiVersion: v1\nkind: ConfigMap\ndata: {a.yaml: 'apiVersion: nodetide.dev/v1alpha1'}",
		"apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Pod}]",
		"manifests: |\n  apiVersion: nodetide.dev/v1alpha1",
		"- hosts: all\n- hosts: none",
		"Resources: {A: !Ref B, A: 2}",
		"apiVersion: v1\nkind: Secret\ndata: {a: 'ENC[AES256_GCM,data:x]'}\nsops: {version: 3.9.0}",
	}
	source := mustLoad(t, oneFile(eksCluster+"---\n"+strings.Join(foreign, "\n---\n")), ".")
	assert.Equal(t, len(foreign), source.Skipped)
	assert.Len(t, source.Documents(), 1)
}

func TestWhatMightBeOursIsNeverSkipped(t *testing.T) {
	for text, want := range map[string]string{
		"kind: NodeGroup\nspec: {}":                          "1:1: the document looks like nodetide's but has no apiVersion",
		"Kind: nodegroups":                                   "1:1: the document looks like nodetide's but has no apiVersion",
		"apiversion: nodetide.dev/v1alpha1\nkind: Turndown":  "1:1: the document looks like nodetide's but has no apiVersion",
		"- kind: Turndown":                                   "1:3: the document looks like nodetide's but has no apiVersion",
		"apiVersion: nodetide.dev/v1\nkind: Other":           `1:13: apiVersion "nodetide.dev/v1" is not nodetide's; write nodetide.dev/v1alpha1`,
		"apiVersion: nodetide.io/v1alpha1":                   "1:13: apiVersion",
		"apiVersion: NodeTide.dev/v1alpha1":                  "1:13: apiVersion",
		"apiVersion: nodetdie.dev/v1alpha1":                  "1:13: apiVersion",
		"apiVersion: node-tide.io/v1alpha1\nkind: NodeGroup": "1:13: apiVersion",
		"apiVersion: v1alpha1\nkind: NodeGroup":              "1:13: apiVersion",
		"apiVersion: apps/v1\nkind: NodeGroup":               "1:13: apiVersion",
		"apiVersion: “nodetide.dev/v1alpha1”":                "1:13: the curly quote",
		"apiVersion:\u00A0nodetide.dev/v1alpha1":             "1:1: a non-breaking or special space (U+00A0)",
		"apiVersion:nodetide.dev/v1alpha1":                   "1:1: nodetide's apiVersion is not at the top",
		"items:\n- apiVersion: nodetide.dev/v1alpha1":        "2:15: nodetide's apiVersion is not at the top",
		"apiVersion: nodetide.dev/v1alpha1":                  "1:1: the document has no kind",
		"apiVersion: nodetide.dev/v1alpha1\nkind: NodeGrop":  `2:7: unknown kind "NodeGrop"; did you mean "NodeGroup"?`,

		"apiVersion: v1\nkind: Pod\napiVersion: nodetide.dev/v1alpha1\nkind: Turndown": `2:7: unknown kind "Pod"`,
	} {
		t.Run(text, func(t *testing.T) {
			assert.Contains(t, onlyFault(t, folder(map[string]string{"c.yaml": eksCluster, "a.yaml": text}), "."), "a.yaml:"+want)
		})
	}
}

func TestSyntaxErrorsHaveAPlaceACauseAndACure(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\tb: 1":                           "2:1: a tab is used for indentation; indent with spaces",
		"a:\n  b: 1\n\tc: 2":                   "3:1: a tab is used for indentation",
		"a:\n  b: 1\n\u00A0 c: 2\n  d: 3":      "3:1: a non-breaking or special space",
		"a: “b: c”":                            "1:4: the curly quote “ is not a quote in YAML",
		"a:\n  - b\n  – c\n  - d":              "3:3: the dash – is not a hyphen",
		"a: 1\nb: \"open\nc: 2\n":              "2:4: this quote is never closed",
		"a: 1\nb: [1, 2\nc: 2\n":               "2:4: this list lacks a comma or its closing ]",
		"a: 1\nb: {c: 2\nd: 2\n":               "2:4: this mapping lacks a comma or its closing }",
		"a: 1\nb:2\nc: 3":                      `2:1: this is not a "field: value" pair`,
		"a: 1\n  b: 2":                         "2:4: a colon is out of place",
		"a:\n    b: 1\n    c: 1\n  d: 2":       "4:3: this does not line up",
		"a: 1\nb: *missing":                    "2:4: this alias has no anchor",
		"a: 1\ncron: */5 * * * *":              "2:7: a value that begins with * or &",
		"a: 1\ncron: @daily":                   "2:7: a value cannot begin with this character",
		`a: "C:\qux"`:                          "1:7: this backslash starts no valid escape",
		"a: 1\n<<<<<<< HEAD\nb: 2\n":           "2:1: a merge conflict is unresolved",
		"```yaml\na: 1\n```":                   "1:1: a Markdown code fence",
		"{{- if .Values.on }}\na: 1":           "1:1: this looks like an unrendered template",
		"{\"a\": 1}\n{\"b\": 2}":               "2:1: text follows the end of the document",
		"a: 1\n# caf\xe9":                      "2:6: the text here is neither UTF-8 nor UTF-16",
		"a: é\x00\nbbbbbbbbbbbbbbbbb: 1":       "1:5: the control character U+0000",
		"\xff\xfea\x00:\x00 ":                  "1:3: the text here is neither",
		"a\x00:\x00 \x001\x00":                 "1:2: the control character U+0000 is not allowed, and may come of UTF-16 with no byte order mark",
		"{\n // note\n \"a\": 1}":              "2:2: // starts no comment",
		"{\n\t\"a\": \"{{x}}\"\n\t\"b\": 2\n}": "3:2: this mapping lacks a comma",
		"// note\n[\n{\n\"a\": 1}]":            "1:1: // starts no comment",
		"a: &x [*x]":                           "1:8: this alias is inside the value that it repeats",
	} {
		t.Run(text, func(t *testing.T) {
			assert.Contains(t, onlyFault(t, oneFile(text), "."), "a.yaml:"+want)
		})
	}
}

func TestEveryFaultIsReportedAtOnceAndInOrder(t *testing.T) {
	faults := faultsOf(t, folder(map[string]string{
		"z.yaml": doc(KindCluster, "c", "platform: gke"),
		"sub/a.yaml": `apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: workers
spec:
  provider: autoScaling
  existing: {name: a}
  rollout:
    maxSurg: 1
    canary: 1
    canary: 2
    onFailure: rollback
---
a: [
---
b: c: d
` + doc(KindNodeLifecycle, "l", "expireAfter: 30, nodeGroups: [unread]"),
	}), ".")
	golden(t, "testdata/faults.golden", faults.Error()+"\n")
}
