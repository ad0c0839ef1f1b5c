package e2e_test

import (
	"fmt"
	"net"
	"net/url"
	"runtime"
	"slices"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/trunkcompat/trunkcompat/test/lab"
)

// expectOnlyLabAddresses reads the open sockets of Karpenter and the controller. A call to another host that
// has come and gone would have failed the test already, since the stand-in for AWS is their proxy.
func expectOnlyLabAddresses(t *testing.T, l *lab.Lab) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lists sockets in /proc")
	}
	servers := map[string]string{}
	for name, address := range map[string]string{"the API server": l.Config.Host, "the stand-in for AWS": l.AWS.URL()} {
		parsed, err := url.Parse(address)
		lab.Must(t, err)
		servers[parsed.Host] = name
	}
	for name, program := range map[string]*lab.Process{"Karpenter": l.Karpenter, "the controller": l.VPCController} {
		var listens, calls []string
		sockets := socketsOf(t, program.PID())
		for _, s := range sockets {
			if !s.localIP.IsLoopback() {
				t.Errorf("%s has a socket on %s", name, s.local)
			}
			if s.listening {
				listens = append(listens, s.local)
			}
		}
		for _, s := range sockets {
			if slices.Contains(listens, s.local) {
				continue // a caller of its own servers
			}
			if servers[s.remote] == "" {
				t.Errorf("%s calls %s", name, s.remote)
			}
			calls = append(calls, servers[s.remote])
		}
		if len(listens) == 0 || !slices.Contains(calls, "the API server") {
			t.Errorf("the sockets of %s were not found", name)
		}
		t.Logf("%s listens on %v, and calls %q", name, listens, slices.Compact(slices.Sorted(slices.Values(calls))))
	}
}

type socket struct {
	localIP       net.IP
	local, remote string
	listening     bool
}

// socketsOf lists a process's TCP and UDP sockets.
func socketsOf(t *testing.T, pid int) (sockets []socket) {
	t.Helper()
	const listenState = 10
	fs, err := procfs.NewDefaultFS()
	lab.Must(t, err)
	process, err := fs.Proc(pid)
	lab.Must(t, err)
	open, err := process.FileDescriptorTargets()
	lab.Must(t, err)
	// A kernel without IPv6 lacks two of the tables. The caller notices if all are missing.
	tcp, _ := fs.NetTCP()   //nolint:staticcheck // it is deprecated for being slow on busy hosts
	tcp6, _ := fs.NetTCP6() //nolint:staticcheck // likewise
	udp, _ := fs.NetUDP()
	udp6, _ := fs.NetUDP6()
	for _, line := range slices.Concat(tcp, tcp6, procfs.NetTCP(udp), procfs.NetTCP(udp6)) {
		if slices.Contains(open, fmt.Sprintf("socket:[%d]", line.Inode)) {
			sockets = append(sockets, socket{
				localIP: line.LocalAddr, listening: line.St == listenState,
				local:  net.JoinHostPort(line.LocalAddr.String(), fmt.Sprint(line.LocalPort)),
				remote: net.JoinHostPort(line.RemAddr.String(), fmt.Sprint(line.RemPort)),
			})
		}
	}
	return sockets
}
