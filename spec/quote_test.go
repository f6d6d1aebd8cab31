package spec

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"
)

// Each line of user data is indented in every wrong way, below every field that can come before it.
func TestNoFaultQuotesASecret(t *testing.T) {
	const manifest = `---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: w
spec:
  provider: autoScaling
  template:
    image: ami-1
    bootstrap: custom
    kubelet:
      maxPods: 10
    labels:
      a: b
    securityGroups:
    userData: |
      #!/bin/sh`
	lines, faulty := strings.Split(manifest, "\n"), 0
	for secret, texts := range map[string][]string{
		"0123456789example": {"kubeadm join --token abcdef.0123456789example api: 6443", "abcdef.0123456789example", "abcdef.0123456789example: x", "- abcdef.0123456789example"},
		"hunter":            {"PASSWORD=hunter", "export PASSWORD=hunter: x", "password: hunter two", "https://ada:hunter@example.com: x", "mysql -p hunter", "token = fill-me-in hunter"},
		"qzkxwvjrtplmnbgh":  {"abcdef.qzkxwvjrtplmnbgh", "abcdef.qzkxwvjrtplmnbgh: x"},
		"wJalrXUtnFEMI":     {"wJalrXUtnFEMI/K7MDENG", "!wJalrXUtnFEMI x"},
	} {
		for _, text := range texts {
			for at := range lines {
				for indent := range 10 {
					edited := slices.Insert(slices.Clone(lines), at+1, strings.Repeat(" ", indent)+text)
					if _, err := Load(oneFile(eksCluster+strings.Join(edited, "\n")), "."); err != nil {
						faulty++
						require.NotContains(t, err.Error(), secret)
					}
				}
			}
		}
	}
	assert.Greater(t, faulty, 1000)

	long := onlyFault(t, oneFile(group(withTemplate("userData: hunter"+strings.Repeat("x", 20_000)))), ".")
	assert.NotContains(t, long, "hunter")
	assert.NotContains(t, mustLoad(t, oneFile(group(withTemplate("userData: hunter fill-me-in"))), ".").Warnings.Error(), "hunter")
}

func TestASlipOfTheFingersIsQuoted(t *testing.T) {
	for _, text := range []string{"maxSurg", "terminateUnhealthyConections", "allowedCIDRs", "nodetide.dev/v1alpha2", "Europe/Berln", "7pm", "12345678901", "pod-eviction-timeout"} {
		assert.Equal(t, strconv.Quote(text), excerpt(text))
	}
}

func TestAFileNameStaysText(t *testing.T) {
	fault := onlyFault(t, folder(map[string]string{"c.yaml": eksCluster, "a\x1b[2J\n::error::b.yaml": "a: ["}), ".")
	assert.Contains(t, fault, `a\x1b[2J\n::error::b.yaml:`)
}
