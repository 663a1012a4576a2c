package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"time"

	"github.com/gomodule/redigo/redis"
)

// redisStore has a string for each log.
type redisStore struct {
	pool *redis.Pool
	ttl  time.Duration
}

const redisPrefix, redisTimeout, redisConnections = "kernelframe:frames:", 5 * time.Second, 32

func openRedis(ctx context.Context, where string, ttl time.Duration, log *slog.Logger) (store, error) {
	if to, err := url.Parse(where); err != nil || to.Scheme != "redis" && to.Scheme != "rediss" { // err would quote the password
		return nil, errors.New("want a directory, or a URL such as redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS")
	}
	s := redisStore{ttl: ttl, pool: &redis.Pool{
		MaxIdle: redisConnections, MaxActive: redisConnections, Wait: true, IdleTimeout: time.Minute,
		DialContext: func(ctx context.Context) (redis.Conn, error) {
			return redis.DialURLContext(ctx, where, redis.DialReadTimeout(redisTimeout), redis.DialWriteTimeout(redisTimeout))
		},
		TestOnBorrow: func(conn redis.Conn, idleSince time.Time) (err error) { // Redis may have restarted
			if time.Since(idleSince) > time.Millisecond {
				_, err = conn.Do("PING")
			}
			return err
		},
	}}
	context.AfterFunc(ctx, func() { _ = s.pool.Close() })
	if _, err := s.do(ctx, "PING"); err != nil { // it may only be starting later than we are
		log.Error("the frame store failed", "error", err)
	}
	return s, nil
}

func (s redisStore) do(ctx context.Context, command string, arguments ...any) (any, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), redisTimeout) // a caller who leaves is no fault of the store
	defer cancel()
	conn, err := s.pool.GetContext(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	return conn.Do(command, arguments...)
}

func (s redisStore) read(ctx context.Context, key string, from int) ([]byte, error) {
	return redis.Bytes(s.do(ctx, "GETRANGE", redisPrefix+key, from, -1))
}

const redisAppend = `if ARGV[3] == "1" or redis.call("EXISTS", KEYS[1]) == 1 then
	redis.call("APPEND", KEYS[1], ARGV[1])
	redis.call("PEXPIRE", KEYS[1], ARGV[2])
end`

func (s redisStore) append(ctx context.Context, key string, lines []byte, create bool) error {
	_, err := s.do(ctx, "EVAL", redisAppend, 1, redisPrefix+key, lines, s.ttl.Milliseconds(), create)
	return err
}

func (s redisStore) replace(ctx context.Context, key string, log []byte) (err error) {
	if log == nil {
		_, err = s.do(ctx, "DEL", redisPrefix+key)
	} else {
		_, err = s.do(ctx, "SET", redisPrefix+key, log, "PX", s.ttl.Milliseconds())
	}
	return err
}

func (redisStore) sweep() {}
