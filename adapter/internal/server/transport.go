package server

import (
	"context"
	"errors"
	"net"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	grpcpeer "google.golang.org/grpc/peer"

	"flightbench/adapter/internal/auth"
	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/clientcert"
	"flightbench/adapter/internal/compress"
	"flightbench/adapter/internal/socket"
)

// transport is gRPC's hook on each new connection. It does the TLS handshake with the certificate
// of the moment, and ties an auth.Peer to the connection's lifetime.
type transport struct{ server *Server }

// connection is what the calls of one client connection share.
type connection struct {
	peer          *auth.Peer
	loginDeadline *time.Timer
	gate          *gate
	link          *compress.Link
	// leaveStrangers is due once the connection has logged in or closed.
	leaveStrangers func()
}

// peerInfo carries a connection to its calls, in the one place that gRPC leaves for that.
type peerInfo struct {
	credentials.AuthInfo
	connection
}

func connectionOf(ctx context.Context) connection {
	remote, _ := grpcpeer.FromContext(ctx)
	return remote.AuthInfo.(peerInfo).connection
}

// peerConn passes its reads through the gate, and lets go of its sessions when it closes.
type peerConn struct {
	net.Conn
	connection
}

func (c peerConn) Read(buffer []byte) (int, error) {
	count, err := c.Conn.Read(buffer)
	c.gate.pass(count)
	return count, err
}

func (c peerConn) Close() error {
	c.gate.openForGood()
	c.loginDeadline.Stop()
	c.leaveStrangers()
	c.peer.Close()
	return c.Conn.Close()
}

func (t transport) security() credentials.TransportCredentials {
	if t.server.useTLS {
		return credentials.NewTLS(t.server.tls.Load())
	}
	return insecure.NewCredentials()
}

func (t transport) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	plain, err := socket.Wrap(raw)
	if err != nil {
		return nil, nil, err
	}
	leaveStrangers := t.server.strangers.admit(raw)
	secured, info, err := t.security().ServerHandshake(plain)
	if err != nil {
		leaveStrangers()
		return nil, nil, err
	}
	origin := backend.Origin{Address: raw.RemoteAddr().(*net.TCPAddr).AddrPort()}
	if security, ok := info.(credentials.TLSInfo); ok {
		origin.TLS, origin.Certificate = true, clientcert.NamesOf(security.State)
	}
	peer := t.server.sessions.NewPeer(origin)
	entrance := newGate()
	deadline := time.AfterFunc(t.server.config.Load().AuthenticationTimeout.Duration(), func() {
		if !peer.LoggedIn() {
			_ = raw.Close()
			entrance.openForGood()
		}
	})
	shared := connection{peer, deadline, entrance, compress.NewLink(raw), leaveStrangers}
	return peerConn{secured, shared}, peerInfo{info, shared}, nil
}

func (t transport) Info() credentials.ProtocolInfo          { return t.security().Info() }
func (t transport) Clone() credentials.TransportCredentials { return t }
func (transport) OverrideServerName(string) error           { return nil }

func (transport) ClientHandshake(context.Context, string, net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return nil, nil, errors.ErrUnsupported
}
