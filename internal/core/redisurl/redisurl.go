// Package redisurl opens a go-redis client from the URL given to the CLI.
package redisurl

import (
	"crypto/tls"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/loopback"
)

// Open accepts host:port and these URLs, each with rediss for TLS. Credentials
// are always those of the Redis servers. It does not connect.
//
//	redis://user:password@host:port/db
//	redis+cluster://user:password@host:port?addr=host2:port
//	redis+sentinel://user:password@host:port/db?master_name=NAME&addr=host2:port&sentinel_password=…
//	unix:///path/to/socket
//
// With rediss, tls_cert, tls_key and tls_ca in the query name PEM files.
func Open(address string) (redis.UniversalClient, error) {
	parsed, err := parse(address)
	if err != nil {
		return nil, err
	}
	client, err := open(parsed)
	if err != nil {
		return nil, engine.Invalidf("the Redis URL %s: %s", Describe(address), strings.TrimPrefix(err.Error(), "redis: "))
	}
	return client, nil
}

// Describe returns the URL without its credentials and options, for messages.
func Describe(address string) string {
	parsed, err := parse(address)
	if err != nil {
		return "(malformed)"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// IsRemote reports whether the URL names a host that is not on loopback, by its text alone.
func IsRemote(address string) bool {
	parsed, err := parse(address)
	if err != nil || parsed.Scheme == "unix" {
		return false
	}
	return slices.ContainsFunc(append(parsed.Query()["addr"], parsed.Host), func(host string) bool {
		meansLocalhost := host == "" || host[0] == ':' // to go-redis
		return !meansLocalhost && !loopback.Is(host)
	})
}

func parse(address string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = "redis://" + address
	}
	// The parser's message would quote the password. An unescaped / ? or # in one
	// would move part of it to where it is not known to be secret.
	parsed, err := url.Parse(address)
	if err != nil || parsed.Fragment != "" || strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") {
		return nil, engine.Invalidf("the Redis URL is malformed; it looks like redis://user:password@host:6379/0, with any of @ / ? # %% in a password percent-encoded")
	}
	return parsed, nil
}

func open(parsed *url.URL) (redis.UniversalClient, error) {
	var topology string
	parsed.Scheme, topology, _ = strings.Cut(parsed.Scheme, "+")
	secure, err := takeTLSFiles(parsed)
	if err != nil {
		return nil, err
	}
	switch topology {
	case "":
		options, err := redis.ParseURL(parsed.String())
		if err != nil {
			return nil, err
		}
		secure(options.TLSConfig)
		return redis.NewClient(options), nil
	case "cluster":
		options, err := redis.ParseClusterURL(parsed.String())
		if err != nil {
			return nil, err
		}
		secure(options.TLSConfig)
		return redis.NewClusterClient(options), nil
	case "sentinel":
		return openSentinel(parsed, secure)
	}
	return nil, errors.New("the scheme must be redis, redis+cluster or redis+sentinel, or the same with rediss")
}

func openSentinel(parsed *url.URL, secure func(*tls.Config)) (redis.UniversalClient, error) {
	// go-redis would give the URL's credentials to the sentinels.
	user, query := parsed.User, parsed.Query()
	sentinelUser, sentinelPassword := query.Get("sentinel_username"), query.Get("sentinel_password")
	query.Del("sentinel_username")
	query.Del("sentinel_password")
	parsed.User, parsed.RawQuery = nil, query.Encode()

	options, err := redis.ParseFailoverURL(parsed.String())
	if err != nil {
		return nil, err
	}
	if options.MasterName == "" {
		return nil, errors.New("a Sentinel URL needs ?master_name=NAME")
	}
	options.SentinelUsername, options.SentinelPassword = sentinelUser, sentinelPassword
	if user != nil {
		options.Username = user.Username()
		options.Password, _ = user.Password()
	}
	secure(options.TLSConfig)
	return redis.NewFailoverClient(options), nil
}
