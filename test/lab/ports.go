package lab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

const loopback = "127.0.0.1"

// Ports come from below the range that Linux and macOS give to outgoing connections,
// which could otherwise take one before its server has started or while it restarts.
const firstPort, lastPort = 10300, 32700

var (
	portsMu sync.Mutex
	// claims holds a UDP socket for each port handed out. That leaves the TCP port free,
	// and keeps test packages that run side by side from choosing the same one.
	claims []net.PacketConn
)

// FreePort returns a loopback TCP port that nothing listens on and no other test has been given.
func FreePort() int {
	portsMu.Lock()
	defer portsMu.Unlock()
	var err error
	for range 1000 {
		port := firstPort + rand.IntN(lastPort-firstPort) //nolint:gosec // a port number is no secret
		if err = claim(fmt.Sprintf("%s:%d", loopback, port)); err == nil {
			return port
		}
	}
	panic(fmt.Sprintf("lab: no free port: %v", err))
}

// FreeAddress returns 127.0.0.1:PORT with a FreePort.
func FreeAddress() string { return fmt.Sprintf("%s:%d", loopback, FreePort()) }

func claim(address string) error {
	var config net.ListenConfig
	socket, err := config.ListenPacket(context.Background(), "udp", address)
	if err != nil {
		return err
	}
	claims = append(claims, socket)
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
