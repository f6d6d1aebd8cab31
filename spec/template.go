package spec

import "regexp"

// A Template describes the machines of a group.
type Template struct {
	// An AMI ID, or ssm: and the path of a parameter that holds one. For eksManaged, EKS picks one if omitted.
	Image string `json:"image,omitzero" required:"autoScaling" format:"image"`
	// Whether a parameter's newer value is only reported, or rolled out.
	ImageUpdates ImageUpdates `json:"imageUpdates" default:"hold"`
	// The instance types, most preferred first.
	InstanceTypes []string `json:"instanceTypes,omitzero" required:"true" min:"1" max:"40" format:"instanceType"`
	// The kind of user data that makes the image join the cluster. If omitted it is al2023, or bottlerocket for such an amiType or image parameter.
	Bootstrap Bootstrap `json:"bootstrap,omitzero"`
	// A script or a MIME document to add under al2023, TOML to add under bottlerocket, or all of the user data under custom.
	UserData string `json:"userData,omitzero" max:"16384"`
	// Labels that each node registers with.
	Labels map[string]string `json:"labels,omitzero" keys:"labelKey" format:"labelValue"`
	// Taints that each node registers with.
	Taints []Taint `json:"taints,omitzero"`
	// Settings of the kubelet.
	Kubelet Kubelet `json:"kubelet,omitzero"`
	// The EBS volumes; the image's own if omitted.
	Volumes []Volume `json:"volumes,omitzero"`
	// The IDs of the security groups. On EKS it is the cluster's own if omitted.
	SecurityGroups []string `json:"securityGroups,omitzero" format:"securityGroup"`
	// The name or ARN of the instance profile.
	InstanceProfile string `json:"instanceProfile,omitzero" format:"instanceProfile" for:"autoScaling"`
	// The ARN of the nodes' IAM role. For autoScaling it is read from the instance profile if omitted.
	NodeRole string `json:"nodeRole,omitzero" required:"eksManaged" format:"roleARN"`
	// The name of an EC2 key pair.
	KeyName string `json:"keyName,omitzero" max:"255" format:"line"`
	// Settings of the instance metadata service.
	Metadata InstanceMetadata `json:"metadata"`
	// The use of spot instances; none if omitted.
	Spot *Spot `json:"spot,omitzero"`
	// The family of EKS's own images, such as AL2023_x86_64_STANDARD. If omitted it is the one that suits instanceTypes. Not with image.
	AMIType string `json:"amiType,omitzero" format:"amiType" for:"eksManaged"`
	// The Kubernetes version, such as 1.34; the cluster's if omitted. Not with image.
	Version string `json:"version,omitzero" format:"version" for:"eksManaged"`
	// The release of EKS's image; the latest at creation if omitted. Not with image.
	ReleaseVersion string `json:"releaseVersion,omitzero" format:"release" for:"eksManaged"`
}

// ImageUpdates says what a newer value of an image's parameter leads to.
type ImageUpdates string

// The policies for newer images.
const (
	ImageUpdatesHold   ImageUpdates = "hold"
	ImageUpdatesFollow ImageUpdates = "follow"
)

func (ImageUpdates) values() []string { return texts(ImageUpdatesHold, ImageUpdatesFollow) }

// Bootstrap is a family of user data.
type Bootstrap string

// The families of user data.
const (
	BootstrapAL2023       Bootstrap = "al2023"
	BootstrapBottlerocket Bootstrap = "bottlerocket"
	BootstrapCustom       Bootstrap = "custom"
)

func (Bootstrap) values() []string {
	return texts(BootstrapAL2023, BootstrapBottlerocket, BootstrapCustom)
}

// A Taint keeps pods that do not tolerate it off a node.
type Taint struct {
	// The taint's key.
	Key string `json:"key" required:"true" format:"labelKey"`
	// The taint's value.
	Value string `json:"value,omitzero" format:"labelValue"`
	// What it does to pods that do not tolerate it.
	Effect TaintEffect `json:"effect" required:"true"`
}

// A TaintEffect is what a taint does, spelt as Kubernetes spells it.
type TaintEffect string

// The effects of taints.
const (
	TaintNoSchedule       TaintEffect = "NoSchedule"
	TaintPreferNoSchedule TaintEffect = "PreferNoSchedule"
	TaintNoExecute        TaintEffect = "NoExecute"
)

func (TaintEffect) values() []string {
	return texts(TaintNoSchedule, TaintPreferNoSchedule, TaintNoExecute)
}

// Kubelet holds kubelet settings. Those left at zero stay as the image has them.
type Kubelet struct {
	// The most pods on one node.
	MaxPods int `json:"maxPods,omitzero" min:"1"`
	// Resources set aside for the kubelet and the container runtime.
	KubeReserved Reserved `json:"kubeReserved,omitzero"`
	// Resources set aside for the operating system.
	SystemReserved Reserved `json:"systemReserved,omitzero"`
	// Levels below which pods are evicted at once.
	EvictionHard Thresholds `json:"evictionHard,omitzero"`
	// Levels below which pods are evicted after evictionSoftGracePeriod.
	EvictionSoft Thresholds `json:"evictionSoft,omitzero"`
	// How long a soft level must be crossed. Needed with evictionSoft.
	EvictionSoftGracePeriod Duration `json:"evictionSoftGracePeriod,omitzero" min:"1s"`
}

// Reserved is resources that pods cannot use, as Kubernetes quantities.
type Reserved struct {
	// Processor time, such as 250m.
	CPU string `json:"cpu,omitzero" format:"quantity"`
	// Memory, such as 1Gi.
	Memory string `json:"memory,omitzero" format:"quantity"`
	// Local disk, such as 1Gi.
	EphemeralStorage string `json:"ephemeral-storage,omitzero" format:"quantity"`
}

// Thresholds are the kubelet's eviction levels, each a quantity or a percentage.
type Thresholds struct {
	// Free memory.
	MemoryAvailable string `json:"memory.available,omitzero" format:"threshold"`
	// Free space on the kubelet's file system.
	NodeFSAvailable string `json:"nodefs.available,omitzero" format:"threshold"`
	// Free inodes on the kubelet's file system.
	NodeFSInodesFree string `json:"nodefs.inodesFree,omitzero" format:"threshold"`
	// Free space on the file system of images.
	ImageFSAvailable string `json:"imagefs.available,omitzero" format:"threshold"`
	// Free process IDs.
	PIDAvailable string `json:"pid.available,omitzero" format:"threshold"`
}

// A Volume is an EBS volume of each machine.
type Volume struct {
	// The device name. If omitted it is /dev/xvda or, under bottlerocket, the data disk /dev/xvdb.
	Device string `json:"device" format:"device"`
	// The size in GiB.
	SizeGiB int `json:"sizeGiB" required:"true" min:"1" max:"65536"`
	// The volume type.
	Type VolumeType `json:"type" default:"gp3"`
	// Provisioned IOPS: for gp3, and needed for io1 and io2.
	IOPS int `json:"iops,omitzero" min:"100"`
	// Provisioned MiB a second, for gp3.
	Throughput int `json:"throughput,omitzero" min:"125"`
	// Whether the volume is encrypted.
	Encrypted bool `json:"encrypted" default:"true"`
	// The KMS key that encrypts it; the account's default if omitted.
	KMSKeyID string `json:"kmsKeyID,omitzero" format:"line"`
	// The snapshot that it starts from.
	SnapshotID string `json:"snapshotID,omitzero" format:"snapshot"`
	// Whether the volume goes with its instance.
	DeleteOnTermination bool `json:"deleteOnTermination" default:"true"`
}

// A VolumeType is a type of EBS volume.
type VolumeType string

// The types of EBS volumes.
const (
	VolumeGP3 VolumeType = "gp3"
	VolumeGP2 VolumeType = "gp2"
	VolumeIO1 VolumeType = "io1"
	VolumeIO2 VolumeType = "io2"
	VolumeST1 VolumeType = "st1"
	VolumeSC1 VolumeType = "sc1"
)

func (VolumeType) values() []string {
	return texts(VolumeGP3, VolumeGP2, VolumeIO1, VolumeIO2, VolumeST1, VolumeSC1)
}

// InstanceMetadata configures the instance metadata service.
type InstanceMetadata struct {
	// Whether requests need a session token, which is IMDSv2.
	HTTPTokens HTTPTokens `json:"httpTokens" default:"required"`
	// How many network hops a token travels. With 1, only pods on the host's network reach the service.
	HopLimit int `json:"hopLimit" default:"2" min:"1" max:"64"`
}

// HTTPTokens says whether the metadata service insists on session tokens.
type HTTPTokens string

// The token policies of the metadata service.
const (
	HTTPTokensRequired HTTPTokens = "required"
	HTTPTokensOptional HTTPTokens = "optional"
)

func (HTTPTokens) values() []string { return texts(HTTPTokensRequired, HTTPTokensOptional) }

// Spot sets a group's share of spot instances.
type Spot struct {
	// The percentage of machines above onDemandBase that are spot. For eksManaged, 0 or 100.
	Percent int `json:"percent" default:"100" min:"0" max:"100"`
	// How many machines are always on demand.
	OnDemandBase int `json:"onDemandBase,omitzero" min:"0" for:"autoScaling"`
	// The highest price, in dollars an hour, whatever a recommendation says; the on-demand price if omitted.
	MaxPrice string `json:"maxPrice,omitzero" format:"price" for:"autoScaling"`
	// Whether SpotRecommendationGiven Events switch the group between spot and on demand.
	FollowRecommendations bool `json:"followRecommendations,omitzero" for:"autoScaling"`
}

var mimeHeader = regexp.MustCompile(`(?i)\A(MIME-Version|Content-Type):`)

// MIMEUserData reports whether the user data is a MIME document, whose parts join those of the al2023 bootstrap.
func (t Template) MIMEUserData() bool {
	return t.Bootstrap == BootstrapAL2023 && mimeHeader.MatchString(t.UserData)
}
