package aws

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/smithy-go"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// tokenPeriod is how long the same version is asked for with the same client token.
const tokenPeriod = 10 * time.Minute

// rereadTemplate returns a template of ours with its versions, or nil if there is none of that name.
func (c *Cloud) rereadTemplate(ctx context.Context, name, owner string) (*template, error) {
	templates, err := c.describeTemplates(ctx, []string{name})
	if err != nil {
		return nil, beforeWrite(err)
	}
	t := templates[name]
	if t == nil {
		return nil, nil
	}
	if err := checkOwner("launch template "+name, t.owner, owner); err != nil {
		return nil, err
	}
	t.versions, err = c.describeVersions(ctx, t)
	if isGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, beforeWrite(err)
	}
	return t, nil
}

func (c *Cloud) addTemplateVersion(ctx context.Context, o awsop.AddTemplateVersion) error {
	t, err := c.rereadTemplate(ctx, o.Name, o.Owner)
	if err != nil || t != nil && t.ours("").Has(o.Fingerprint, o.Edition) {
		return err
	}
	data, err := c.templateData(ctx, o, t)
	if err != nil {
		return err
	}
	action, description := "ec2:CreateLaunchTemplateVersion", describeVersion(o.Fingerprint, o.Warm)
	key := versionKey{o.Name, fmt.Sprint(description, o.Tags)}
	if t == nil {
		action = "ec2:CreateLaunchTemplate"
		_, err = c.clients.EC2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
			LaunchTemplateName: &o.Name, VersionDescription: &description, LaunchTemplateData: data, ClientToken: c.versionToken(key),
			TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeLaunchTemplate, Tags: ec2Tags(map[string]string{world.OwnerTag: o.Owner})}},
		}, onceInEC2)
	} else {
		key.template = t.id
		_, err = c.clients.EC2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
			LaunchTemplateId: &t.id, VersionDescription: &description, LaunchTemplateData: data, ClientToken: c.versionToken(key),
			SourceVersion: optional(strings.TrimPrefix(strconv.Itoa(o.Renews), "0")),
		}, onceInEC2)
	}
	if err != nil {
		return afterWrite(action, withoutUserData(err, data.UserData))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.versionsMade[key]++
	return nil
}

// versionKey is a fingerprint and edition in a template, given by its ID or, before it has one, by its name.
type versionKey struct{ template, fingerprint string }

// versionToken is the same for a repeat after a lost reply or a restart. But EC2 answers a used token
// with what it made then, even if that has been deleted, so the token changes with each success and
// with time. At worst that gives a second version with the fingerprint, which is alike.
func (c *Cloud) versionToken(key versionKey) *string {
	period := c.now().Truncate(tokenPeriod).Unix()
	c.mu.Lock()
	defer c.mu.Unlock()
	return clientToken(key.template, key.fingerprint, strconv.FormatInt(period, 10), strconv.Itoa(c.versionsMade[key]))
}

// withoutUserData keeps a refusal from quoting the user data, which may hold secrets.
func withoutUserData(err error, encoded *string) error {
	if refusal, ok := errors.AsType[*smithy.GenericAPIError](err); ok && encoded != nil {
		refusal.Message = strings.ReplaceAll(refusal.Message, *encoded, "(user data)")
	}
	return err
}

func (c *Cloud) templateData(ctx context.Context, o awsop.AddTemplateVersion, existing *template) (*ec2types.RequestLaunchTemplateData, error) {
	t, cluster := o.Template, &ekstypes.Cluster{}
	boot := bootstrap{Template: t, tuning: o.Tuning, mergedByEKS: o.Managed && t.Image == "" && o.Renews == 0, warm: o.Warm != ""}
	var err error
	if o.Cluster != "" && !boot.mergedByEKS {
		cluster, err = c.describeCluster(ctx, o.Cluster)
		if err != nil {
			return nil, beforeWrite(err)
		}
		boot.cluster, err = controlPlaneOf(cluster)
		if err != nil {
			return nil, op.Defer(err)
		}
	}
	if o.Renews > 0 {
		return renewed(existing, o.Renews, boot.cluster.Certificate)
	}
	if firewall := firewallOf(cluster); len(t.SecurityGroups) == 0 && firewall != "" && !o.Managed {
		t.SecurityGroups = []string{firewall}
	}
	userData, err := boot.userData()
	if err != nil {
		return nil, op.Reject(fmt.Errorf("writing the user data of launch template %s: %w", o.Name, err))
	}
	data := &ec2types.RequestLaunchTemplateData{
		ImageId: optional(t.Image), KeyName: optional(t.KeyName), SecurityGroupIds: t.SecurityGroups,
		UserData: optional(base64.StdEncoding.EncodeToString(userData)),
		MetadataOptions: &ec2types.LaunchTemplateInstanceMetadataOptionsRequest{
			HttpEndpoint: ec2types.LaunchTemplateInstanceMetadataEndpointStateEnabled,
			HttpTokens:   ec2types.LaunchTemplateHttpTokensState(t.Metadata.HTTPTokens), HttpPutResponseHopLimit: optional(int32(t.Metadata.HopLimit)),
		},
	}
	if o.Warm == spec.WarmPoolHibernated {
		data.HibernationOptions = &ec2types.LaunchTemplateHibernationOptionsRequest{Configured: new(true)}
	}
	if !o.Managed && len(t.InstanceTypes) > 0 {
		data.InstanceType = ec2types.InstanceType(t.InstanceTypes[0])
	}
	if !o.Managed && t.InstanceProfile != "" {
		data.IamInstanceProfile = profileOf(t.InstanceProfile)
	}
	for _, volume := range t.Volumes {
		data.BlockDeviceMappings = append(data.BlockDeviceMappings, mappingOf(volume))
	}
	if len(o.Tags) > 0 {
		data.TagSpecifications = []ec2types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: ec2types.ResourceTypeInstance, Tags: ec2Tags(o.Tags)}, {ResourceType: ec2types.ResourceTypeVolume, Tags: ec2Tags(o.Tags)},
		}
	}
	return data, nil
}

// renewed returns what is to differ from an earlier version: the certificate authorities in its user data.
func renewed(t *template, number int, authorities string) (*ec2types.RequestLaunchTemplateData, error) {
	if t == nil || t.versions[number].authorities == "" {
		return nil, op.Stale("the launch template shows no version %d to renew", number)
	}
	old := t.versions[number]
	userData := strings.ReplaceAll(old.userData, old.authorities, authorities)
	return &ec2types.RequestLaunchTemplateData{UserData: new(base64.StdEncoding.EncodeToString([]byte(userData)))}, nil
}

func profileOf(nameOrARN string) *ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest {
	if strings.HasPrefix(nameOrARN, "arn:") {
		return &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Arn: &nameOrARN}
	}
	return &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: &nameOrARN}
}

func mappingOf(v spec.Volume) ec2types.LaunchTemplateBlockDeviceMappingRequest {
	return ec2types.LaunchTemplateBlockDeviceMappingRequest{DeviceName: &v.Device, Ebs: &ec2types.LaunchTemplateEbsBlockDeviceRequest{
		VolumeSize: new(int32(v.SizeGiB)), VolumeType: ec2types.VolumeType(v.Type), Iops: optional(int32(v.IOPS)), Throughput: optional(int32(v.Throughput)),
		Encrypted: &v.Encrypted, KmsKeyId: optional(v.KMSKeyID), SnapshotId: optional(v.SnapshotID), DeleteOnTermination: &v.DeleteOnTermination,
	}}
}

func ec2Tags(tags map[string]string) []ec2types.Tag {
	var list []ec2types.Tag
	for _, key := range sortedKeys(tags) {
		list = append(list, ec2types.Tag{Key: &key, Value: new(tags[key])})
	}
	return list
}

func (c *Cloud) deleteTemplate(ctx context.Context, o awsop.DeleteTemplate) error {
	t, err := c.rereadTemplate(ctx, o.Name, o.Owner)
	if t == nil {
		return err
	}
	_, err = c.clients.EC2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &t.id}, onceInEC2)
	return afterDeletion("ec2:DeleteLaunchTemplate", err)
}
