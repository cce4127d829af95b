package network

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/manyfold-go/manyfold/internal/wire"
)

// DefaultPort serves where an address names none.
const DefaultPort = 7946

const askLimit = 5 * time.Second

// WithPort adds the default port to a bare host.
func WithPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return net.JoinHostPort(address, strconv.Itoa(DefaultPort))
	}
	return address
}

// Ask returns the members that the worker at an address knows, and the local address that routes to it.
func (n *Network) Ask(ctx context.Context, address string, wanted int) (*wire.MemberList, netip.Addr, error) {
	conn, err := n.Dial(address)
	if err != nil {
		return nil, netip.Addr{}, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	var route peer.Peer
	list, err := wire.NewWorkerClient(conn).Members(ctx, &wire.MembersRequest{Wanted: int32(wanted)}, grpc.Peer(&route))
	if err != nil {
		return nil, netip.Addr{}, Explain(address, err)
	}
	return list, IP(route.LocalAddr), nil
}

// IP returns the host of a TCP address, and the zero value for any other kind.
func IP(address net.Addr) netip.Addr {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}

// HostAddresses lists this host's addresses that others might reach, IPv4 first, and then loopback.
func HostAddresses() (all []netip.Addr) {
	found, _ := net.InterfaceAddrs() // loopback remains
	for _, four := range []bool{true, false} {
		for _, address := range found {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() && prefix.Addr().Is4() == four {
				all = append(all, prefix.Addr())
			}
		}
	}
	return append(all, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}
