package probe

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// gatewayProfileFile is where our gateway leaves its profile, in the data directory.
const gatewayProfileFile = "arrow_flight_sql_gateway.pprof"

// A GatewayProfile is a CPU profile in pprof's format, or the reason why there is none.
type GatewayProfile struct {
	Profile []byte `json:"profile,omitempty"`
	Error   string `json:"error,omitempty"`
}

// ProfileGateway has the gateway of the server in dataDir record a CPU profile. It writes an empty
// GatewayProfile once it has asked the gateway to start, and the real one after a line of requests.
func ProfileGateway(dataDir string, requests io.Reader, answers io.Writer) error {
	postmaster, _, _ := strings.Cut(system{root: dataDir}.text("postmaster.pid"), "\n")
	tree, encoder := processTree{systemAt("/"), int(leadingNumber(postmaster))}, json.NewEncoder(answers)
	startErr := tree.signalGateway(syscall.SIGUSR1)
	if err := encoder.Encode(GatewayProfile{}); err != nil {
		return err
	}
	bufio.NewScanner(requests).Scan()
	var answer GatewayProfile
	err := cmp.Or(startErr, tree.signalGateway(syscall.SIGUSR2))
	if err == nil {
		answer.Profile, err = takeProfile(filepath.Join(dataDir, gatewayProfileFile))
	}
	if err != nil {
		answer.Error = err.Error()
	}
	return encoder.Encode(answer)
}

func (t processTree) signalGateway(signal syscall.Signal) error {
	if gateway, found := t.gateway(); found {
		return syscall.Kill(gateway.PID, signal)
	}
	return errors.New("the server has no gateway")
}

// takeProfile waits for the file, and removes it so that it cannot pass for the next profile.
func takeProfile(path string) ([]byte, error) {
	const timeout = 5 * time.Second
	for started := time.Now(); time.Since(started) < timeout; time.Sleep(pollInterval) {
		if profile, err := os.ReadFile(path); err == nil {
			return profile, os.Remove(path)
		}
	}
	return nil, errors.New("the gateway wrote none, as is the case before release 2.0.0")
}
