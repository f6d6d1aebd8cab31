package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
)

func managedGroup(name, template, more string) string {
	return document("NodeGroup", name, "provider: eksManaged, size: {min: 3, max: 9}, subnets: ["+awssim.Subnet("a")+"], "+
		"template: {instanceTypes: [m5.large], nodeRole: '"+nodeRole+"', "+template+"}, "+more)
}

func notes(s *Sim) string { return strings.Join(s.Plan().Notes, "\n") }

func TestNodesGetTheClustersSecurityGroup(t *testing.T) {
	t.Parallel()
	s, g := New(t, Options{}), pool(2)
	require.NoError(t, s.AWS.MakePrivate(ClusterName))
	assert.Len(t, create(s, g), 2)
	assert.NotContains(t, notes(s), awssim.ClusterFirewall)
	g.Template = "securityGroups: [sg-0123456789abcdef0]"
	s.Commit(only(g))
	s.Converge()
	assert.Contains(t, notes(s), "add "+awssim.ClusterFirewall)
}

func TestANewCertificateAuthorityIsRolledOut(t *testing.T) {
	s, old := owning(t, pool(2))
	for range 2 {
		require.NoError(t, s.AWS.RotateCA(ClusterName))
		s.Converge()
		assert.Empty(t, s.Surviving(old))
		old = s.Ready()
		assert.Len(t, old, 2)
	}
	s.LoseState("record", "")
	s.Crash()
	s.Converge()
	assert.Equal(t, old, s.Ready())
}

func TestARollbackTrustsTheNewCertificateAuthority(t *testing.T) {
	g := pool(2)
	s, old := owning(t, g)
	bad := g
	bad.Image = NeverReady
	require.NoError(t, s.AWS.RotateCA(ClusterName))
	s.Wait(30 * time.Second)
	s.Commit(only(bad))
	s.Expect(report.Blocked, notAgain, time.Hour)
	s.Settle()
	assertRuns(s, g)
	assert.Empty(t, s.Surviving(old))
	assert.Len(t, s.Ready(), 2)
}

func TestEditedTagsReachNewMachinesAndReplaceNone(t *testing.T) {
	g := pool(2)
	g.More = "tags: {cost-centre: old, team: a}"
	s, nodes := owning(t, g)
	g.More = "tags: {cost-centre: new}"
	assert.Zero(t, s.Preview(only(g)).Forecast.Replaced)
	s.Commit(only(g))
	s.Converge()
	assert.Equal(t, nodes, s.Ready())
	s.Retire(nodes[0], false)
	s.Converge()
	out, err := s.AWS.EC2().DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{s.AWS.Instances()[2].ID}})
	require.NoError(t, err)
	tags := out.Reservations[0].Instances[0].Tags
	assert.Contains(t, tags, ec2types.Tag{Key: new("cost-centre"), Value: new("new")})
	assert.NotContains(t, tags, ec2types.Tag{Key: new("team"), Value: new("a")})
}

func TestAnEditOfLabelsOrTagsReplacesNoManagedNode(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	s.Commit(Source{More: managedGroup("system", "labels: {tier: a}", "tags: {team: a}")})
	s.Converge()
	nodes := s.Ready()
	s.Commit(Source{More: managedGroup("system", "labels: {tier: b}", "tags: {team: b}")})
	s.Converge()
	assert.Equal(t, nodes, s.Ready())
	assert.Len(t, s.When("UpdateNodegroupConfig"), 1)
}

func TestOtherWorkWaitsForAnEKSUpdate(t *testing.T) {
	for budget, alongside := range map[string]bool{"1": false, "2": true} {
		t.Run("budget "+budget, func(t *testing.T) {
			s, nodes := workers(t, 2, oneZone)
			s.Commit(Source{More: managedGroup("system", "", "")})
			s.Converge()
			s.Commit(Source{})
			s.Converge()
			drained := false
			s.AWS.SetDrainer(func(string) bool { return drained })
			accepted(s.AWS.EKS().UpdateNodegroupVersion(t.Context(), &eks.UpdateNodegroupVersionInput{
				ClusterName: new(ClusterName), NodegroupName: new("system"), ReleaseVersion: new("1.34.0-20260202"),
			}))
			s.Until("EKS to cordon them all", time.Hour, func() bool { return len(s.Cordoned()) == 3 })
			neverBlocked(s)
			s.Commit(Source{Budget: budget})
			s.Retire(nodes[0], false)
			s.Wait(5 * time.Minute)
			assert.Equal(t, alongside, len(s.Surviving(nodes)) == 1)
			drained, s.OnPass = true, nil
			s.Converge()
			assert.Equal(t, nodes[1:], s.Surviving(nodes))
		})
	}
}

func TestEKSIsGivenNoRollAsOtherNodesGoToSleep(t *testing.T) {
	s, nodes := workers(t, 2, oneZone)
	source := Source{Budget: "1", Groups: []Group{{Name: "workers"}}, More: managedGroup("system", "", "")}
	s.Commit(source)
	s.Converge()
	source.Budget, source.More = "0", managedGroup("system", "kubelet: {maxPods: 50}", "")
	s.Commit(source)
	s.Settle()
	source.Budget = "1"
	source.Turndowns = []Turndown{{Name: "nights", Strategy: "external", Groups: []string{"workers"}, Nights: []Night{{s.Now().Truncate(time.Hour), s.Now().Add(Day).Truncate(time.Hour)}}}}
	web(s, 2)
	s.Commit(source)
	s.Until("the roll", time.Hour, func() bool { return len(s.When("UpdateNodegroupVersion")) > 0 })
	assert.Empty(t, s.Surviving(nodes))
}

func TestAManagedGroupStaysWhileOtherNodesNeedItsRole(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	s.MassDelete = true
	system := managedGroup("system", "", "deletionPolicy: delete")
	s.Commit(Source{More: system})
	s.Converge()
	s.Commit(Source{More: system, Owned: []Owned{pool(1)}})
	s.Converge()
	s.limit(func(l *invariant.Limits) {
		l.Groups[s.Group("system").Name] = invariant.GroupLimits{Size: &invariant.Size{}}
	})
	s.push(s.manifests(only(pool(1))))
	s.Expect(report.Blocked, "whose access EKS would take away", time.Hour)
	assert.Empty(t, s.When("DeleteNodegroup"))
}

func TestABalancerDropsANodeThatSomeoneElseIsAboutToEnd(t *testing.T) {
	for name, mark := range map[string]func(*world.Node){
		"cluster-autoscaler": func(n *world.Node) {
			n.Taints = []world.Taint{{Key: "ToBeDeletedByClusterAutoscaler", Effect: "NoSchedule"}}
		},
		"EKS": func(n *world.Node) {
			n.Cordoned, n.Labels["node.kubernetes.io/exclude-from-external-load-balancers"] = true, "true"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := shopWith(t, shop)
			nodes := s.Ready()
			s.Kube.EditNode(nodes[0], mark)
			s.Wait(10 * time.Minute)
			assert.Equal(t, map[string][]string{"healthy": {s.InstanceOf(nodes[1]).ID}}, s.onlyNLB().Listeners[443].Targets)
		})
	}
}

func TestAVersionThatTheControlPlaneCannotTakeIsRefused(t *testing.T) {
	const parameter = "/aws/service/eks/optimized-ami/%s/amazon-linux-2023/x86_64/standard/recommended/image_id"
	byImage := func(version string) Source {
		g := pool(1)
		g.Image = "ssm:" + fmt.Sprintf(parameter, version)
		return only(g)
	}
	managed := func(template string) Source { return Source{More: managedGroup("apps", template, "")} }
	for name, c := range map[string]struct {
		source  Source
		refused bool
	}{
		"a newer version":  {managed("version: '1.35'"), true},
		"an older version": {managed("version: '1.33'"), true},
		"a newer release":  {managed("releaseVersion: 1.35.0-20260101"), true},
		"the same version": {managed("version: '1.34'"), false},
		"a newer image":    {byImage("1.35"), true},
		"an older image":   {byImage("1.31"), false},
		"too old an image": {byImage("1.30"), true},
	} {
		t.Run(name, func(t *testing.T) {
			s := New(t, Options{})
			require.NoError(t, s.AWS.SetClusterVersion(ClusterName, "1.34"))
			_, p := s.pricedPreview(c.source)
			assert.Equal(t, c.refused, p.Report.Summary.Refused == 1, p.Report.Changes)
		})
	}
}

func TestANewManagedGroupShowsItsVersionAndTypes(t *testing.T) {
	s := New(t, Options{})
	require.NoError(t, s.AWS.SetClusterVersion(ClusterName, "1.34"))
	_, p := s.pricedPreview(Source{More: managedGroup("apps", "", "")})
	at := slices.IndexFunc(p.Report.Changes, func(c report.Change) bool { return c.Object.Kind == "group" })
	assert.Subset(t, p.Report.Changes[at].Fields, []report.Field{{Name: "template.version", After: "1.34"}, {Name: "template.instanceTypes", After: "m5.large"}})
}
