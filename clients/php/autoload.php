<?php

// For projects without Composer, such as a Moodle plugin that carries a copy of this folder.

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    $prefix = 'Steelyard\\';
    $file = __DIR__ . '/src/' . strtr(substr($class, strlen($prefix)), '\\', '/') . '.php';
    if (str_starts_with($class, $prefix) && is_file($file)) {
        require $file;
    }
});
