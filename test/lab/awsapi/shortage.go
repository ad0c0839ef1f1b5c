package awsapi

import "time"

// ShortageMemory is how long Karpenter avoids what it could not launch, with the ten seconds in which it forgets.
const ShortageMemory = 3*time.Minute + 10*time.Second

var subnetFull = invalid("InsufficientFreeAddressesInSubnet", "The specified subnet does not have enough free addresses to satisfy the request.")

// Exhaust takes away the capacity of instance types in every zone, or the addresses of subnets, until end is called.
func (s *Server) Exhaust(typesOrSubnets ...string) (end func()) {
	set := func(exhausted bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, name := range typesOrSubnets {
			s.exhausted[name] = exhausted
		}
	}
	set(true)
	return func() { set(false) }
}

// shortageOf says why an instance cannot be launched, if it cannot.
func (s *Server) shortageOf(i Instance) *failure {
	switch {
	case s.exhausted[i.subnet]:
		return subnetFull
	case s.exhausted[i.Type.Name]:
		return invalid("InsufficientInstanceCapacity", "There is no "+i.Type.Name+" capacity in "+s.zoneOf(i.subnet)+".")
	}
	return nil
}
