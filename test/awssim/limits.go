package awssim

import "golang.org/x/time/rate"

// Bucket is a limit on the calls that the whole account makes to a service.
type Bucket struct {
	Size      int
	PerSecond float64
}

// ELBDescribes is the bucket that Elastic Load Balancing documents for its Describe calls.
var ELBDescribes = Bucket{Size: 40, PerSecond: 10}

// EC2Describes is the one that EC2 documents for its own. Auto Scaling documents none.
var EC2Describes = Bucket{Size: 100, PerSecond: 20}

// LimitReads throttles a service's reads once they have emptied the bucket.
func (s *Sim) LimitReads(service Service, bucket Bucket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buckets[service] = rate.NewLimiter(rate.Limit(bucket.PerSecond), bucket.Size)
}

func (s *Sim) overLimit(call Call) bool {
	bucket := s.buckets[call.Service]
	return bucket != nil && !call.Write && !bucket.AllowN(call.At, 1)
}
