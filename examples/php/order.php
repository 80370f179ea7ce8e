<?php
// Orders a phone and confirms it: php order.php http|fcall BUYER ORDER_ID

declare(strict_types=1);

const SALE = 'example';

/** A definite no, such as sold_out. */
final class Refused extends Exception {}

/** No answer yet. The call may have taken effect. */
final class TryAgain extends Exception {}

/**
 * @param array<string, mixed> $body
 * @return array{string, bool} the state, and whether this was a replay
 */
function overHttp(string $path, array $body): array
{
    $base = getenv('STOCKADE_URL') ?: 'http://127.0.0.1:8080';
    $context = stream_context_create(['http' => [
        'method' => 'POST',
        'header' => ['Content-Type: application/json', 'Authorization: Bearer ' . getenv('STOCKADE_TOKEN')],
        'content' => json_encode($body, JSON_THROW_ON_ERROR),
        'timeout' => 20,
        'ignore_errors' => true, // read problem documents too
    ]]);
    $text = @file_get_contents("$base/v1/sales/" . rawurlencode(SALE) . "/$path", false, $context);
    $answer = json_decode((string) $text, true);
    if (isset($answer['code']) && $answer['status'] < 500) {
        throw new Refused($answer['code']);
    }
    if (!isset($answer['replayed'])) {
        throw new TryAgain($answer['detail'] ?? 'no answer');
    }
    return [$answer['state'], $answer['replayed']];
}

/** @return array{string, bool} the state, and whether this was a replay */
function overFcall(string $function, string ...$args): array
{
    $url = parse_url(getenv('STOCKADE_REDIS') ?: 'redis://127.0.0.1:6379');
    $redis = new Redis();
    try {
        $redis->connect($url['host'], $url['port'] ?? 6379, 5, null, 0, 5);
        $reply = $redis->rawCommand('FCALL', "stockade_v1_sale_$function", 1, 'stockade:sale:{' . SALE . '}', ...$args);
    } catch (RedisException $error) {
        throw new TryAgain($error->getMessage());
    }
    return match ($reply[0] ?? null) {
        'ok' => [$reply[1], $reply[2] === 1],
        'unavailable' => throw new TryAgain($reply[1]),
        null => throw new TryAgain((string) $redis->getLastError()),
        default => throw new Refused($reply[0]),
    };
}

function fail(string $message): never
{
    fwrite(STDERR, "$message\n");
    exit(1);
}

/** Repeats the very same call until it has an answer. Its id makes that safe. */
function settle(string $what, Closure $call): void
{
    for ($attempt = 0; $attempt < 6; $attempt++) {
        try {
            [$state, $replayed] = $call();
            echo "$what: $state", $replayed ? " (replayed)\n" : "\n";
            return;
        } catch (Refused $refusal) {
            fail("$what refused: {$refusal->getMessage()}");
        } catch (TryAgain $error) {
            fwrite(STDERR, "$what: trying again after: {$error->getMessage()}\n");
            usleep(100_000 << $attempt);
        }
    }
    fail("$what: the outcome is unknown; run this again with the same id");
}

if ($argc !== 4 || !in_array($argv[1], ['http', 'fcall'], true)) {
    fail('usage: php order.php http|fcall BUYER ORDER_ID');
}
[, $way, $buyer, $id] = $argv;
// The buyer pays between the order and the confirm.
if ($way === 'http') {
    $key = ['buyer' => $buyer, 'id' => $id];
    settle('order', fn (): array => overHttp('orders', $key + ['lines' => [['sku' => 'phone', 'quantity' => 1]]]));
    settle('confirm', fn (): array => overHttp('orders/confirm', $key));
} else {
    settle('order', fn (): array => overFcall('order', $buyer, $id, 'item', 'phone', '1'));
    settle('confirm', fn (): array => overFcall('confirm', $buyer, $id));
}
