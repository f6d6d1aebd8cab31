package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
)

const (
	maxParametersPerCall = 10
	// profileTTL spares IAM, whose rate limit the whole account shares.
	profileTTL = 5 * time.Minute
)

// readOwned answers an OwnedQuery, whole or not at all, given the rest of a reading.
func (c *Cloud) readOwned(ctx context.Context, r reading, templates catalogue) (awsworld.Owned, error) {
	q := awsworld.Asked(r.Query).Owned
	if q.Equal(awsworld.OwnedQuery{Cluster: q.Cluster}) {
		return awsworld.Owned{}, nil
	}
	if !r.Read.Known() {
		return awsworld.Owned{}, fmt.Errorf("reading groups: %s", r.Read.Problem)
	}
	var owned awsworld.Owned
	var err error
	var authorities string
	if q.Cluster != "" && len(q.Templates) > 0 {
		cluster, err := c.readCluster(ctx, q.Cluster)
		if err != nil {
			return awsworld.Owned{}, err
		}
		authorities = authoritiesOf(cluster)
		owned.ClusterFirewall, owned.Trust, owned.Version = firewallOf(cluster), digestOf(authorities), sdk.ToString(cluster.Version)
	}
	owned.Templates, err = templates.owned(q.Templates, authorities)
	if err != nil {
		return awsworld.Owned{}, err
	}
	owned.Settings, err = c.readSettings(ctx, q.Groups, r.groups, templates)
	if err != nil {
		return awsworld.Owned{}, err
	}
	owned.Managed, err = c.readOwnedManaged(ctx, q)
	if err != nil {
		return awsworld.Owned{}, err
	}
	owned.Parameters, err = c.readParameters(ctx, q.Parameters)
	if err != nil {
		return awsworld.Owned{}, err
	}
	owned.Roles, err = c.readRoles(ctx, q.Profiles)
	if err != nil {
		return awsworld.Owned{}, err
	}
	if err := c.readAccess(ctx, q, &owned); err != nil {
		return awsworld.Owned{}, err
	}
	return owned, nil
}

func (c catalogue) owned(names []string, authorities string) (map[string]*awsworld.Template, error) {
	templates := map[string]*awsworld.Template{}
	for _, name := range names {
		switch t := c.byName[name]; {
		case c.err != nil:
			return nil, c.err
		case t == nil:
		case t.versionsErr != nil:
			return nil, t.versionsErr
		default:
			templates[name] = t.ours(authorities)
		}
	}
	return templates, nil
}

func (c *Cloud) readParameters(ctx context.Context, paths []string) (map[string]string, error) {
	values := map[string]string{}
	for batch := range slices.Chunk(paths, maxParametersPerCall) {
		out, err := c.clients.SSM.GetParameters(ctx, &ssm.GetParametersInput{Names: batch})
		if err != nil {
			return nil, explain("ssm:GetParameters", err)
		}
		for _, p := range out.Parameters {
			// A version or label that was asked for comes back apart from the name, with its colon.
			values[sdk.ToString(p.Name)+sdk.ToString(p.Selector)] = sdk.ToString(p.Value)
		}
	}
	return values, nil
}

// profileRole is the role that an instance profile had when it was read.
type profileRole struct {
	arn string
	at  time.Time
}

func (c *Cloud) readRoles(ctx context.Context, profiles []string) (map[string]string, error) {
	roles := map[string]string{}
	for _, profile := range profiles {
		if known, ok := c.profiles[profile]; ok && c.now().Sub(known.at) < profileTTL {
			roles[profile] = known.arn
			continue
		}
		name := profile[strings.LastIndex(profile, "/")+1:]
		out, err := c.clients.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
		switch {
		case errorCode(err) == "NoSuchEntity":
		case err != nil:
			return nil, explain("iam:GetInstanceProfile", err)
		case out.InstanceProfile != nil && len(out.InstanceProfile.Roles) > 0:
			roles[profile] = sdk.ToString(out.InstanceProfile.Roles[0].Arn)
			c.profiles[profile] = profileRole{roles[profile], c.now()}
		}
	}
	return roles, nil
}
