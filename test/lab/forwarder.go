package lab

import (
	"context"
	"io"
	"net"
	"sync"
)

// Forwarder passes TCP connections on to a loopback address that can change, as a Service does.
type Forwarder struct {
	Address string

	mu     sync.Mutex
	target string
	open   []net.Conn
}

func newForwarder(t T, target string) *Forwarder {
	f := &Forwarder{Address: FreeAddress(), target: target}
	listener := Listen(t, f.Address)
	t.Cleanup(func() { f.Route("") })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			f.forward(caller)
		}
	}()
	return f
}

// Listen holds an address until the test ends. Callers hang unless someone accepts them.
func Listen(t T, address string) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Route cuts every connection, and sends new ones to target, or nowhere if that is empty.
func (f *Forwarder) Route(target string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, connection := range f.open {
		_ = connection.Close()
	}
	f.target, f.open = target, nil
}

func (f *Forwarder) forward(caller net.Conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", f.target)
	if err != nil {
		_ = caller.Close()
		return
	}
	f.open = append(f.open, caller, server)
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pump(caller, server)
	go pump(server, caller)
}
