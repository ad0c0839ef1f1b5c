package nodepool

import "testing"

func TestAPoolIsAtItsLimitsWhenAnotherNodeWouldNotFit(t *testing.T) {
	for limits, want := range map[string]bool{
		`{}`: false, `{"cpu": 1000}`: false, `{"cpu": "12"}`: false, `{"cpu": "${CPUS}"}`: false, `{"nvidia.com/gpu": 0}`: false,
		`{"cpu": 10}`: true, `{"cpu": 1000, "memory": "64Gi"}`: true, `{"nodes": 2}`: true,
	} {
		pool, err := Parse([]byte(`{"spec": {"limits": ` + limits + `}, "status": {"resources": {"cpu": "8", "memory": "60Gi", "nodes": "2"}}}`))
		if err != nil || pool.AtLimits != want {
			t.Errorf("%s: got %t, %v", limits, pool.AtLimits, err)
		}
	}
}
