package awssim

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// RebootInstances only queues the request, and ignores one for an instance that has ended.
func (e EC2) RebootInstances(ctx context.Context, in *ec2.RebootInstancesInput, _ ...func(*ec2.Options)) (*ec2.RebootInstancesOutput, error) {
	return write(ctx, e.front, in, func(*ec2.RebootInstancesOutput) error {
		instances, err := e.sim.instancesByID(in.InstanceIds)
		for _, i := range instances {
			if i.State == Running {
				i.Reboots++
			}
		}
		return err
	})
}

// SetImpaired has the instance at an address fail EC2's status checks, as it may while it reboots, or pass them again.
func (s *Sim) SetImpaired(ip string, impaired bool) {
	_ = s.change(func() error {
		for _, i := range where(s.instances, func(i *instance) bool { return i.PrivateIP == ip }) {
			i.Impaired = impaired
			if g := s.group(i.Group); g != nil {
				s.reviewSoon(g)
			}
		}
		return nil
	})
}
