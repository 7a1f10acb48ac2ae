package testbed

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
)

// Proxy stands between PostgreSQL and its clients, to cut or delay their connections at a chosen statement.
// It follows the extended query protocol, without TLS.
type Proxy struct {
	// Address is where clients connect.
	Address string

	target string
	trap   atomic.Pointer[trap]
	// gate is locked while nothing may pass.
	gate    sync.RWMutex
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Verdict is what becomes of a connection that has sprung a trap.
type Verdict int

const (
	// Pass lets the connection go on.
	Pass Verdict = iota
	// CutRequest ends the connection before the statement reaches the database.
	CutRequest
	// CutAnswer lets the statement and those sent with it run, and ends the connection in place of their answer.
	CutAnswer
)

type trap struct {
	pattern *regexp.Regexp
	spring  func() Verdict
}

// StartProxy runs a proxy for the server at an address, on loopback.
func StartProxy(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	p := &Proxy{Address: listener.Addr().String(), target: target, stop: stop}
	p.running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.running.Go(func() { p.relay(ctx, client) })
		}
	})
	return p, nil
}

// URL returns a database's URL by way of the proxy.
func (p *Proxy) URL(direct string) string { return strings.Replace(direct, p.target, p.Address, 1) }

// Trap calls spring once, when a client next runs a statement that matches a pattern. By then the
// database has all that the client sent before, and it gets nothing more until spring returns.
func (p *Proxy) Trap(pattern string, spring func() Verdict) {
	p.trap.Store(&trap{regexp.MustCompile(pattern), spring})
}

// Hold lets nothing through, not even the end of a connection, as a broken network would.
func (p *Proxy) Hold() (release func()) {
	p.gate.Lock()
	return sync.OnceFunc(p.gate.Unlock)
}

// Close ends all connections. It waits for a hold to be released, and for a trap's function to return.
func (p *Proxy) Close() {
	p.stop()
	p.running.Wait()
}

func (p *Proxy) awaitGate() {
	p.gate.RLock()
	defer p.gate.RUnlock()
}

// leg is one direction of a connection.
type leg struct {
	proxy *Proxy
	to    net.Conn
	cut   atomic.Bool
}

func (l *leg) Write(data []byte) (int, error) {
	l.proxy.awaitGate()
	if l.cut.Load() {
		return 0, net.ErrClosed
	}
	return l.to.Write(data)
}

func (p *Proxy) relay(ctx context.Context, client net.Conn) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	end := func() {
		p.awaitGate()
		_, _ = client.Close(), server.Close()
	}
	defer context.AfterFunc(ctx, end)()
	defer end()
	answers := &leg{proxy: p, to: client}
	p.running.Go(func() {
		defer end()
		_, _ = io.Copy(answers, server) // however it ends, the client sees that
	})
	p.passRequests(bufio.NewReader(client), bufio.NewWriter(&leg{proxy: p, to: server}), answers)
}

func (p *Proxy) passRequests(in *bufio.Reader, out *bufio.Writer, answers *leg) {
	statements := map[string]string{}
	// The first message has no type.
	for typeSize := 0; ; typeSize = 1 {
		header, err := in.Peek(typeSize + 4)
		if err != nil {
			return
		}
		message := make([]byte, typeSize+int(binary.BigEndian.Uint32(header[typeSize:])))
		if _, err := io.ReadFull(in, message); err != nil {
			return
		}
		var sql string
		switch fields := strings.SplitN(string(message[typeSize+4:]), "\x00", 3); message[0] {
		case 'P': // Parse: a name, and its text
			statements[fields[0]] = fields[1]
		case 'B': // Bind: a portal, and a statement's name
			sql = statements[fields[1]]
		case 'Q':
			sql = fields[0]
		}
		if set := p.trap.Load(); set != nil && set.pattern.MatchString(sql) && p.trap.CompareAndSwap(set, nil) {
			_ = out.Flush() // an error stays for the next write
			verdict := set.spring()
			answers.cut.Store(verdict != Pass)
			if verdict == CutRequest {
				return
			}
		}
		if _, err := out.Write(message); err != nil || (in.Buffered() == 0 && out.Flush() != nil) {
			return
		}
	}
}
