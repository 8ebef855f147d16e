<?php

// Uses the PHP client as test_clients.py asks. Its argument is the client's autoloader.

declare(strict_types=1);

use Steelyard\Client;
use Steelyard\Error\SteelyardError;
use Steelyard\Webhook;

require $argv[1];
error_reporting(E_ALL);
set_error_handler(fn (int $level, string $message) => throw new ErrorException($message));
ini_set('arg_separator.output', '&amp;');

function journey(Client $client, array $task): array
{
    ['name' => $name, 'csv' => $csv] = $task;
    $options = ['dry_run' => true, 'tags' => ['topic', 'level']];
    $dry = $client->uploadBank($name, $csv, options: $options);
    $client->putBank($name, [7 => ['id' => 'replaced', 'b' => 0]], force: true);
    $client->uploadBank($name, $task['gift'], parameters: $csv, options: ['force' => true]);
    $client->uploadBank($name, "id,b,status\nspäre/1,0,retired", add: true);
    $client->defineTest($name, ['bank' => $name, 'stop' => ['max_items' => 6]]);
    $session = $client->startSession($name, options: ['seed' => 5]);
    while ($item = $session->nextItem) {
        $answer = ['answer' => $item->position % 3 ? 'right' : 'wrong'];
        $given = [1 => ['score' => 0], 2 => ['skip' => true]][$item->position] ?? $answer;
        $session = $client->respond($session->id, $item, ...$given);
    }
    return [
        'tags' => $dry['items'][0]['tags'],
        'session' => $session->id,
        'theta' => $client->getSession($session->id)->theta,
        'left' => $client->finishSession($client->startSession($name, 'élève')->id)->stopReason,
        'examinees' => array_column([...$client->sessions($name, ['limit' => 1])], 'examinee'),
        'items' => count(iterator_to_array($client->items($name, ['limit' => 8]))),
        'spare' => $client->request('GET', Client::path('banks', $name, 'items', 'späre/1'))['status'],
        'versions' => [$client->getBank($name)['version'], $client->getTest($name)['version']],
        'csv' => $client->export($name, 'responses'),
    ];
}

function request(Client $client, array $task): ?array
{
    $headers = $task['headers'] ?? [];
    return $client->request($task['method'], $task['path'], $task['json'] ?? null, [], $headers);
}

function wait(Client $client, array $task): array
{
    $shares = new ArrayObject();
    $job = $client->waitForJob($task['job'], $task['patience'], $shares->append(...));
    return ['result' => $job['result'], 'last_share' => $shares[count($shares) - 1]];
}

function verify(Client $client, array $task): array
{
    return Webhook::verify($task['secret'], $task['headers'], $task['body']);
}

$task = json_decode(stream_get_contents(STDIN), true);
$sleeps = new ArrayObject();
$client = new Client($task['url'], $task['key'], $task['timeout'], 3, 1, sleep: $sleeps->append(...));
try {
    $outcome = ['value' => $task['do']($client, $task)];
} catch (SteelyardError $error) {
    $outcome = [
        'error' => (new ReflectionClass($error))->getShortName(),
        'message' => $error->getMessage(),
        'pointers' => array_column($error->errors ?? [], 'pointer'),
    ];
}
echo json_encode($outcome + ['sleeps' => $sleeps->getArrayCopy()]);
