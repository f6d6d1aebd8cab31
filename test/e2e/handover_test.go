package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

const upgradeCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: upgrades.rollers.example}
spec:
  group: rollers.example
  scope: Namespaced
  names: {kind: Upgrade, plural: upgrades}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, required: [asg, mode], properties: {asg: {type: string}, mode: {type: string, default: lazy}}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// TestACustomResourceRolls plays the other controller itself.
func TestACustomResourceRolls(t *testing.T) {
	r := newRig(t)
	r.grant("customResources[0].group=rollers.example", "customResources[0].resource=upgrades")
	r.addGroup(awssim.GroupSpec{Name: "batch-asg", Min: 1, Max: 2, Desired: 1})
	field := "asg"
	source := func(concurrency string) {
		r.write(r.cluster(), manifest("NodeGroup", "batch", "provider: autoScaling", "existing: {name: batch-asg}", `rollout: {strategy: customResource, customResource: {`+
			`template: '{apiVersion: rollers.example/v1, kind: Upgrade, metadata: {name: roll}, spec: {`+field+`: "{{ .AutoScalingGroup }}"}}', `+
			`statusPath: .status.phase, successValue: done, failureValue: error, maxRetries: 1, concurrency: `+concurrency+`}}`))
	}
	upgrades := func() []string {
		return strings.Fields(r.kubectl("get", "upgrades", "-o", "jsonpath={.items[*].metadata.name}"))
	}
	successor := func(earlier string) (name string) {
		r.until("an Upgrade after "+earlier, func() bool {
			names := upgrades()
			if len(names) == 1 && names[0] != earlier {
				name = names[0]
			}
			return name != ""
		})
		return name
	}
	finish := func(name, phase string) {
		r.kubectl("patch", "upgrade", name, "--type=merge", "-p", `{"status":{"phase":"`+phase+`"}}`)
	}
	images := 0
	newImage := func() {
		images++
		require.NoError(t, r.AWS.SetGroupImage("batch-asg", firstImage[:len(firstImage)-1]+string(rune('0'+images))))
	}

	source("forbid")
	newImage()
	assert.True(t, says(report.Refused, "--allow-kind Upgrade.rollers.example")(r.plan()))
	daemon := r.nodetide("run", "--allow-kind", "Upgrade.rollers.example")
	r.awaitStatus("the missing kind to be named", says(report.Blocked, "install its CustomResourceDefinition"))
	crd := filepath.Join(t.TempDir(), "crd.yaml")
	require.NoError(t, os.WriteFile(crd, []byte(upgradeCRD), 0o600))
	r.kubectl("apply", "-f", crd)
	r.kubectl("wait", "--for=condition=Established", "-f", crd)
	first := successor("")
	assert.Equal(t, "batch-asg", r.kubectl("get", "upgrade", first, "-o", "jsonpath={.spec.asg}"))

	assert.Zero(t, daemon.stop(syscall.SIGTERM))
	field = "group"
	source("forbid")
	r.until("a plan to find the wrong field", func() bool {
		return strings.Contains(r.nodetide("plan").exits(0).stdout.String(), "missing properties: 'asg'")
	})
	field = "asg"
	source("forbid")
	daemon = r.nodetide("run", "--allow-kind", "Upgrade.rollers.example")
	finish(first, "Error")
	second := successor(first)
	finish(second, "error")
	r.awaitStatus("the retries to run out", says(report.Blocked, "in attempt 2 of 2"))
	assert.Equal(t, []string{second}, upgrades())

	newImage()
	third := successor(second)
	newImage()
	r.awaitStatus("forbid to wait", says(report.Waiting, "the earlier Upgrade "+third))
	assert.Equal(t, []string{third}, upgrades())
	source("replace")
	fourth := successor(third)
	source("allow")
	r.awaitStatus("allow to be in force", func(s report.Report) bool { return s.Revision.ID == r.plan().Revision.ID })
	newImage()
	r.until("allow to run two at once", func() bool { return len(upgrades()) == 2 })
	assert.Contains(t, upgrades(), fourth)

	require.NoError(t, r.AWS.Kill(r.instances(alive)[0].ID))
	for _, name := range upgrades() {
		finish(name, "done")
	}
	r.awaitStatus("success", settled)
	assert.Empty(t, r.AWS.Writes(), "the roll is the other controller's")

	assert.Zero(t, daemon.stop(syscall.SIGTERM))
	r.nodetide("uninstall", "--yes").exits(0)
	assert.Empty(t, upgrades())
}
