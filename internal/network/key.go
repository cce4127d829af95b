package network

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"time"
)

// Key is a cluster's shared secret. The gossip key and the TLS identity both derive from it.
type Key []byte

const shortestKey = 16

// NewKey returns a fresh key, as text.
func NewKey() Key { return Key(rand.Text() + rand.Text()) }

// KeyPath returns the given path, else the one in MANYFOLD_KEY_FILE, else manyfold/key in the user's config folder.
func KeyPath(given string) (string, error) {
	for _, path := range []string{given, os.Getenv("MANYFOLD_KEY_FILE")} {
		if path != "" {
			return path, nil
		}
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no place for the cluster key (%w); give one with --key-file", err)
	}
	return filepath.Join(config, "manyfold", "key"), nil
}

// ReadKey reads a key file.
func ReadKey(path string) (Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster key: %w; copy the first worker's key file there, or name it with --key-file", err)
	}
	if text = bytes.TrimSpace(text); len(text) < shortestKey {
		return nil, fmt.Errorf("the cluster key in %s is too short: it needs %d random bytes or more", path, shortestKey)
	}
	return text, nil
}

// EnsureKey reads a key file, and first creates it if it is missing. Of several processes that race, one wins.
func EnsureKey(path string) (Key, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if err == nil {
			err = WritePrivate(path, append(NewKey(), '\n'), os.Link)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("cannot create the cluster key: %w", err)
		}
	}
	return ReadKey(path)
}

// WritePrivate makes a file that only its owner can read appear whole. place is os.Rename, or os.Link to keep an existing one.
func WritePrivate(path string, content []byte, place func(from, to string) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return place(draft.Name(), path)
}

func (k Key) derive(purpose string) []byte {
	derived, err := hkdf.Key(sha256.New, k, nil, "manyfold "+purpose, 32)
	if err != nil {
		panic(err) // only for lengths that we never ask for
	}
	return derived
}

// Gossip returns the AES key for memberlist.
func (k Key) Gossip() []byte { return k.derive("gossip") }

// tlsConfig serves both ends. Every holder of the key derives the same certificate, presents it, and trusts it alone.
func (k Key) tlsConfig() (*tls.Config, error) {
	const name = "manyfold"
	private := ed25519.NewKeyFromSeed(k.derive("tls"))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: name, MinVersion: tls.VersionTLS13, DynamicRecordSizingDisabled: true,
	}, nil
}
