package spec

// A LoadBalancer forwards ports to the nodes of groups, and may front the API server.
type LoadBalancer struct {
	Header
	// The balancer's settings.
	Spec LoadBalancerSpec `json:"spec" required:"true"`
}

// LoadBalancerSpec is the body of a LoadBalancer.
type LoadBalancerSpec struct {
	// What does the balancing.
	Provider BalancerProvider `json:"provider" required:"true"`
	// The machines that run nginx.
	Nginx *Nginx `json:"nginx,omitzero" required:"true" for:"nginx"`
	// The settings of the Network Load Balancer.
	NLB *NLB `json:"nlb,omitzero" required:"true" for:"nlb"`
	// The name or IP address that clients use. Needed with dns, and for an API role on nginx.
	Address string `json:"address,omitzero" format:"host"`
	// Keeps the record of address in Route 53.
	DNS *DNS `json:"dns,omitzero"`
	// The ports to forward.
	Roles []Role `json:"roles" required:"true" min:"1" max:"1000"`
	// How the API endpoint moves to this balancer.
	Endpoint EndpointMove `json:"endpoint"`
	// Ansible playbooks to run, where the operator allows that by flag.
	Playbooks []Playbook `json:"playbooks,omitzero"`
	// What happens to the balancer when this manifest is removed.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy" default:"keep"`
}

// A BalancerProvider is a kind of load balancer.
type BalancerProvider string

// The providers of load balancers.
const (
	BalancerNginx BalancerProvider = "nginx"
	BalancerNLB   BalancerProvider = "nlb"
)

func (BalancerProvider) values() []string { return texts(BalancerNginx, BalancerNLB) }

// Nginx names the machines that run nginx, in one of two ways.
type Nginx struct {
	// Their names or IP addresses. Give this or nodeGroups.
	Hosts []string `json:"hosts,omitzero" format:"host"`
	// Names of NodeGroups whose machines run it.
	NodeGroups []string `json:"nodeGroups,omitzero" format:"name"`
}

// NLB configures an AWS Network Load Balancer.
type NLB struct {
	// Whether it has private or public addresses.
	Scheme Scheme `json:"scheme" default:"internal"`
	// Its subnets, one in each zone.
	Subnets []string `json:"subnets" required:"true" min:"1" format:"subnet"`
	// The networks that its own security group admits; the VPC's if omitted. Needed for internet-facing.
	AllowedCIDRs []string `json:"allowedCIDRs,omitzero" min:"1" format:"cidr"`
	// Whether each zone forwards to the targets of all zones.
	CrossZone bool `json:"crossZone" default:"true"`
	// AWS tags for the balancer and its parts.
	Tags map[string]string `json:"tags,omitzero" keys:"tagKey" format:"tagValue"`
}

// A Scheme says who can reach a Network Load Balancer.
type Scheme string

// The schemes, spelt as AWS spells them.
const (
	SchemeInternal       Scheme = "internal"
	SchemeInternetFacing Scheme = "internet-facing"
)

func (Scheme) values() []string { return texts(SchemeInternal, SchemeInternetFacing) }

// DNS keeps a balancer's record in Route 53.
type DNS struct {
	// The ID of the hosted zone.
	ZoneID string `json:"zoneID" required:"true" format:"zoneID"`
	// The record's time to live.
	TTL Duration `json:"ttl" default:"1m" min:"1s"`
}

// A Role forwards one port.
type Role struct {
	// The role's name, unique in the balancer.
	Name string `json:"name" required:"true" format:"name"`
	// Whether this is the cluster's API endpoint. At most one role in a source is.
	APIServer bool `json:"apiServer,omitzero"`
	// The protocol.
	Protocol Protocol `json:"protocol" default:"tcp"`
	// The port that the balancer listens on.
	Port int `json:"port" required:"true" min:"1" max:"65535"`
	// The port on the nodes; the same as port if omitted.
	TargetPort int `json:"targetPort" min:"1" max:"65535"`
	// Names of the NodeGroups whose nodes are the targets.
	NodeGroups []string `json:"nodeGroups" required:"true" min:"1" format:"name"`
	// Whether to send the PROXY protocol header. Only for TCP, and not to the API server.
	ProxyProtocol bool `json:"proxyProtocol,omitzero"`
	// Whether a client address keeps its target. Not for the API server.
	StickySessions bool `json:"stickySessions,omitzero"`
	// How long a silent TCP connection stays open; the provider's default if omitted.
	IdleTimeout Duration `json:"idleTimeout,omitzero" min:"1s"`
	// How long a leaving target keeps its connections; AWS's default if omitted.
	DeregistrationDelay *Duration `json:"deregistrationDelay,omitzero" max:"1h" for:"nlb"`
	// Whether an unhealthy target's connections are cut; AWS's default if omitted.
	TerminateUnhealthyConnections *bool `json:"terminateUnhealthyConnections,omitzero" for:"nlb"`
	// How targets are checked.
	HealthCheck HealthCheck `json:"healthCheck,omitzero" for:"nlb"`
}

// A Protocol is a transport protocol.
type Protocol string

// The protocols of roles.
const (
	ProtocolTCP Protocol = "tcp"
	ProtocolUDP Protocol = "udp"
)

func (Protocol) values() []string { return texts(ProtocolTCP, ProtocolUDP) }

// A HealthCheck tells a Network Load Balancer which targets work.
type HealthCheck struct {
	// The kind of probe. If omitted it is https for the API role, http with a path, and otherwise tcp.
	Protocol CheckProtocol `json:"protocol"`
	// The path of an http or https probe. If omitted it is /readyz for the API role, and otherwise /.
	Path string `json:"path,omitzero" format:"urlPath"`
	// The port to probe; targetPort if omitted.
	Port int `json:"port" min:"1" max:"65535"`
	// The time between probes.
	Interval Duration `json:"interval" default:"10s" min:"5s" max:"5m"`
	// How many probes in a row change a target's health.
	Threshold int `json:"threshold" default:"2" min:"2" max:"10"`
}

// A CheckProtocol is a kind of health probe.
type CheckProtocol string

// The kinds of health probes.
const (
	CheckTCP   CheckProtocol = "tcp"
	CheckHTTP  CheckProtocol = "http"
	CheckHTTPS CheckProtocol = "https"
)

func (CheckProtocol) values() []string { return texts(CheckTCP, CheckHTTP, CheckHTTPS) }

// EndpointMove paces a move of the API endpoint.
type EndpointMove struct {
	// How many kubelets move at once, after the first.
	BatchSize Amount `json:"batchSize" default:"25%"`
	// How long the old endpoint stays after its last known user has left.
	Soak Duration `json:"soak" default:"10m"`
}

// A Playbook is an Ansible playbook that follows a change to a balancer.
type Playbook struct {
	// The playbook's file, from the root of the repository.
	Path string `json:"path" required:"true" format:"repositoryPath"`
	// What it runs after.
	After PlaybookTrigger `json:"after" default:"setup"`
	// Extra variables.
	ExtraVars map[string]string `json:"extraVars,omitzero" keys:"variable"`
	// A pattern that limits the inventory's hosts.
	Limit string `json:"limit,omitzero" format:"hostPattern"`
	// How often a failed run is repeated.
	Retries int `json:"retries" default:"2" min:"0" max:"100"`
	// The most processes that Ansible runs at once.
	Forks int `json:"forks" default:"5" min:"1" max:"1000"`
	// How long one run may take.
	Timeout Duration `json:"timeout" default:"30m" min:"1s"`
}

// A PlaybookTrigger is the change after which a playbook runs.
type PlaybookTrigger string

// The triggers of playbooks.
const (
	AfterSetup        PlaybookTrigger = "setup"
	AfterEndpointMove PlaybookTrigger = "endpointMove"
)

func (PlaybookTrigger) values() []string { return texts(AfterSetup, AfterEndpointMove) }
