//go:build deploy

package deploy_test

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// nameserver lists replicas by SRV records, as a headless Service does. Every name's address is 127.0.0.1.
type nameserver struct {
	address  string
	replicas sync.Map // a set of gRPC addresses
}

func startNameserver(t *testing.T) *nameserver {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	n := &nameserver{address: conn.LocalAddr().String()}
	go func() {
		for packet := make([]byte, 8192); ; {
			length, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(packet[:length]) != nil || len(query.Questions) != 1 {
				continue
			}
			if reply, err := n.answer(query).Pack(); err == nil {
				_, _ = conn.WriteTo(reply, from)
			}
		}
	}()
	return n
}

func (n *nameserver) answer(query dnsmessage.Message) *dnsmessage.Message {
	reply := &dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, Response: true}, Questions: query.Questions}
	record := func(name dnsmessage.Name, body dnsmessage.ResourceBody) dnsmessage.Resource {
		return dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: name, Class: dnsmessage.ClassINET, TTL: 1}, Body: body}
	}
	loopback := &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}
	switch question := query.Questions[0]; question.Type {
	case dnsmessage.TypeA:
		reply.Answers = append(reply.Answers, record(question.Name, loopback))
	case dnsmessage.TypeSRV:
		for address := range n.replicas.Range {
			port := netip.MustParseAddrPort(address.(string)).Port()
			host := dnsmessage.MustNewName(fmt.Sprintf("replica-%d.kernelframe.test.", port))
			reply.Answers = append(reply.Answers, record(question.Name, &dnsmessage.SRVResource{Weight: 100, Port: port, Target: host}))
			reply.Additionals = append(reply.Additionals, record(host, loopback))
		}
	}
	return reply
}
