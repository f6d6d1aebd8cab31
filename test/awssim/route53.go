package awssim

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"
)

type hostedZone struct {
	id, name string
	// sets are in the order of a listing.
	sets []dnstypes.ResourceRecordSet
}

type zoneChange struct {
	id          string
	submittedAt time.Time
	// syncAt is set while it is pending.
	syncAt time.Time
}

// AddZone adds an empty hosted zone.
func (s *Sim) AddZone(id, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginChange(s.config.Now())
	s.hostedZones = append(s.hostedZones, &hostedZone{id: id, name: qualified(&name)})
}

// Resolve returns the values or the alias of a name's records, pending ones included.
func (s *Sim) Resolve(name string) (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, zone := range s.hostedZones {
		for _, set := range where(zone.sets, func(set dnstypes.ResourceRecordSet) bool { return *set.Name == qualified(&name) }) {
			if set.AliasTarget != nil {
				values = append(values, strings.TrimSuffix(*set.AliasTarget.DNSName, "."))
			}
			for _, record := range set.ResourceRecords {
				values = append(values, *record.Value)
			}
		}
	}
	return values
}

func qualified(name *string) string {
	return strings.TrimSuffix(strings.ToLower(aws.ToString(name)), ".") + "."
}

func (st *state) hostedZone(id *string) (*hostedZone, error) {
	if zone := first(st.hostedZones, func(z *hostedZone) bool { return z.id == path.Base(aws.ToString(id)) }); zone != nil {
		return zone, nil
	}
	return nil, &dnstypes.NoSuchHostedZone{Message: new("No hosted zone found with ID: " + aws.ToString(id))}
}

// compareSets orders by name with its labels reversed, and then by type and identifier.
func compareSets(a, b dnstypes.ResourceRecordSet) int {
	reversed := func(name *string) []string {
		labels := strings.Split(qualified(name), ".")
		slices.Reverse(labels)
		return labels
	}
	return cmp.Or(slices.Compare(reversed(a.Name), reversed(b.Name)), cmp.Compare(a.Type, b.Type), cmp.Compare(aws.ToString(a.SetIdentifier), aws.ToString(b.SetIdentifier)))
}

func (r Route53) ListResourceRecordSets(ctx context.Context, in *route53.ListResourceRecordSetsInput, _ ...func(*route53.Options)) (*route53.ListResourceRecordSetsOutput, error) {
	return read(ctx, r.front, in, func(st *state, out *route53.ListResourceRecordSetsOutput) error {
		zone, err := st.hostedZone(in.HostedZoneId)
		if err != nil {
			return err
		}
		const most = 300
		start, _ := slices.BinarySearchFunc(zone.sets, dnstypes.ResourceRecordSet{Name: in.StartRecordName, Type: in.StartRecordType, SetIdentifier: in.StartRecordIdentifier}, compareSets)
		sets, length := zone.sets[start:], min(cmp.Or(int(aws.ToInt32(in.MaxItems)), most), cmp.Or(r.sim.faults.PageSize, most))
		out.MaxItems, out.IsTruncated = new(int32(length)), len(sets) > length
		if out.IsTruncated {
			next := deepCopy(&sets[length])
			sets, out.NextRecordName, out.NextRecordType, out.NextRecordIdentifier = sets[:length], next.Name, next.Type, next.SetIdentifier
		}
		for n := range sets {
			out.ResourceRecordSets = append(out.ResourceRecordSets, *deepCopy(&sets[n]))
		}
		return nil
	})
}

func (r Route53) ChangeResourceRecordSets(ctx context.Context, in *route53.ChangeResourceRecordSetsInput, _ ...func(*route53.Options)) (*route53.ChangeResourceRecordSetsOutput, error) {
	return write(ctx, r.front, in, func(out *route53.ChangeResourceRecordSetsOutput) error {
		s := r.sim
		zone, err := s.hostedZone(in.HostedZoneId)
		if err != nil {
			return err
		}
		if in.ChangeBatch == nil || len(in.ChangeBatch.Changes) == 0 {
			return refuse("InvalidInput", "A batch must hold at least one change")
		}
		draft := hostedZone{name: zone.name, sets: slices.Clone(zone.sets)}
		for _, change := range in.ChangeBatch.Changes {
			if fault := draft.apply(change.Action, *deepCopy(change.ResourceRecordSet)); fault != "" {
				return &dnstypes.InvalidChangeBatch{Message: new("[" + fault + "]")}
			}
		}
		change := &zoneChange{strings.ToUpper(s.newID("C")[2:]), s.now, s.now.Add(s.config.BootTime / 2)}
		zone.sets, s.zoneChanges, out.ChangeInfo = draft.sets, append(s.zoneChanges, change), change.describe()
		return nil
	})
}

// apply makes one change, or says what is wrong with it.
func (z *hostedZone) apply(action dnstypes.ChangeAction, set dnstypes.ResourceRecordSet) (fault string) {
	set.Name = new(qualified(set.Name))
	if set.AliasTarget != nil {
		set.AliasTarget.DNSName = new(qualified(set.AliasTarget.DNSName))
	}
	slices.SortFunc(set.ResourceRecords, func(a, b dnstypes.ResourceRecord) int { return cmp.Compare(*a.Value, *b.Value) })
	at, exists := slices.BinarySearchFunc(z.sets, set, compareSets)
	tried := fmt.Sprintf("Tried to %s resource record set [name='%s', type='%s'] but ", strings.ToLower(string(action)), *set.Name, set.Type)
	conflicts := func(other dnstypes.ResourceRecordSet) bool {
		return *other.Name == *set.Name && (other.Type == dnstypes.RRTypeCname) != (set.Type == dnstypes.RRTypeCname)
	}
	switch deleting := action == dnstypes.ChangeActionDelete; {
	case !strings.HasSuffix("."+*set.Name, "."+z.name):
		return fmt.Sprintf("RRSet with DNS name %s is not permitted in zone %s", *set.Name, z.name)
	case (set.AliasTarget == nil) != (set.TTL != nil && len(set.ResourceRecords) > 0):
		return "Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords]]"
	case deleting && !exists:
		return tried + "it was not found"
	case deleting && !reflect.DeepEqual(z.sets[at], set):
		return tried + "the values provided do not match the current values"
	case deleting:
		z.sets = slices.Delete(z.sets, at, at+1)
	case exists && action == dnstypes.ChangeActionCreate:
		return tried + "it already exists"
	case exists:
		z.sets[at] = set
	case slices.ContainsFunc(z.sets, conflicts):
		return fmt.Sprintf("RRSet of type %s with DNS name %s is not permitted as it conflicts with other records with the same DNS name", set.Type, *set.Name)
	default:
		z.sets = slices.Insert(z.sets, at, set)
	}
	return ""
}

func (c *zoneChange) describe() *dnstypes.ChangeInfo {
	info := &dnstypes.ChangeInfo{Id: new("/change/" + c.id), Status: dnstypes.ChangeStatusPending, SubmittedAt: timestamp(c.submittedAt)}
	if c.syncAt.IsZero() {
		info.Status = dnstypes.ChangeStatusInsync
	}
	return info
}

func (r Route53) GetChange(ctx context.Context, in *route53.GetChangeInput, _ ...func(*route53.Options)) (*route53.GetChangeOutput, error) {
	return read(ctx, r.front, in, func(st *state, out *route53.GetChangeOutput) error {
		change := first(st.zoneChanges, func(c *zoneChange) bool { return c.id == path.Base(aws.ToString(in.Id)) })
		if change == nil {
			return &dnstypes.NoSuchChange{Message: new("A change with the specified change ID does not exist.")}
		}
		out.ChangeInfo = change.describe()
		return nil
	})
}

func (s *Sim) advanceZones() {
	for _, change := range s.zoneChanges {
		if s.due(change.syncAt) {
			change.syncAt = time.Time{}
		}
	}
}
